load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("//allocator/engine:copts.bzl", "FAST_PATH_COPTS")

cc_library(
    name = "allocator",
    srcs = ["allocator.cc"],
    hdrs = [
        "allocation.h",
        "allocator.h",
        "error.h",
        "op_scope.h",
        "options.h",
        "stats.h",
    ],
    copts = FAST_PATH_COPTS,
    implementation_deps = [
        "//allocator/base:units",
        "//allocator/engine",
        "//allocator/threads",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//allocator/backing",
        "//allocator/base",
        "//allocator/base:op_name",
        "//allocator/engine:hooks",
        "//allocator/state",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
