load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "header",
    hdrs = ["bfc/bfc.h"],
    includes = ["."],
    visibility = ["//visibility:public"],
)

exports_files(["exports.lds"])

cc_library(
    name = "c",
    srcs = [
        "allocate.cc",
        "last_error.cc",
        "manage.cc",
    ],
    hdrs = ["handle.h"],
    implementation_deps = [
        "//adapters:create",
        "//allocator:version",
        "//allocator/engine",
        "//dump/formats:memory_dump",
        "@abseil-cpp//absl/base:core_headers",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":header",
        "//allocator",
        "@abseil-cpp//absl/status",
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
