load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("//allocator/engine:copts.bzl", "FAST_PATH_COPTS")

PUBLIC_HEADERS = [
    "allocation.h",
    "allocator.h",
    "error.h",
    "op_scope.h",
    "options.h",
    "stats.h",
]

cc_library(
    name = "allocator",
    srcs = [
        "allocator.cc",
        "new_allocator.cc",
    ],
    hdrs = PUBLIC_HEADERS,
    copts = FAST_PATH_COPTS,
    implementation_deps = [
        ":vocabulary",
        "//allocator/backing:simulated_backing",
        "//allocator/backing/cuda:cuda_backing",
        "//allocator/backing/host:host_backing",
        "//allocator/base:byte_size",
        "//allocator/core",
        "//allocator/engine",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//allocator/backing",
        "//allocator/state",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

# The public types, without the engine that is built from them.
cc_library(
    name = "vocabulary",
    srcs = [
        "error.cc",
        "op_scope.cc",
        "options.cc",
    ],
    hdrs = PUBLIC_HEADERS,
    implementation_deps = [
        "//allocator/base:byte_size",
        "//allocator/engine:threads",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//allocator/engine:__pkg__"],
    deps = [
        "//allocator/backing",
        "//allocator/state",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
