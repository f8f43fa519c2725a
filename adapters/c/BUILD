load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("//allocator/engine:copts.bzl", "FAST_PATH_COPTS")

cc_library(
    name = "header",
    hdrs = [
        "bfc/bfc.h",
        "bfc/torch_cuda.h",
    ],
    includes = ["."],
    visibility = ["//visibility:public"],
)

exports_files([
    "bfc/bfc.h",
    "bfc/torch_cuda.h",
    "exports.lds",
])

cc_library(
    name = "c",
    srcs = [
        "allocate.cc",
        "hooks.cc",
        "last_error.cc",
        "manage.cc",
        "torch_cuda.cc",
    ],
    hdrs = ["handle.h"],
    copts = FAST_PATH_COPTS,
    implementation_deps = [
        "//adapters:create",
        "//allocator/backing:buffer_backing",
        "//allocator/backing/cuda:cuda_driver",
        "//allocator/base:op_name",
        "//allocator/base:version",
        "//allocator/engine",
        "//allocator/threads",
        "//dump/formats:memory_dump",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":header",
        "//allocator",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
    alwayslink = True,
)

# Link :c or libbfc.so with it. onnxruntime.hpp needs the user's ONNX Runtime too.
cc_library(
    name = "wrapper",
    hdrs = glob(["bfc/*.hpp"]),
    visibility = ["//visibility:public"],
    deps = [":header"],
)
