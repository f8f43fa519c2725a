load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "create",
    srcs = [
        "create.cc",
        "record.cc",
        "record.h",
    ],
    hdrs = ["create.h"],
    implementation_deps = [
        "//allocator/engine",
        "//dump/formats:memory_dump",
        "//tensor:trace_recorder",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//allocator",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "dlpack",
    srcs = ["dlpack.cc"],
    hdrs = ["dlpack.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//tensor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@dlpack",
    ],
)

cc_library(
    name = "pmr",
    hdrs = ["pmr.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//adapters/c:wrapper",
        "//allocator",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "dump",
    srcs = ["dump.cc"],
    hdrs = ["dump.h"],
    implementation_deps = ["//dump/formats:memory_dump"],
    visibility = ["//visibility:public"],
    deps = [
        "//allocator",
        "//proto:memory_dump_cc_proto",
        "@abseil-cpp//absl/status",
    ],
)
