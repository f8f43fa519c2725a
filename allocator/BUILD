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
        ":byte_size",
        ":vocabulary",
        "//allocator/backing:cuda_backing",
        "//allocator/backing:host_backing",
        "//allocator/backing:simulated_backing",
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
        ":byte_size",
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

cc_library(
    name = "byte_size",
    srcs = ["byte_size.cc"],
    hdrs = ["byte_size.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "@abseil-cpp//absl/numeric:int128",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "version",
    hdrs = ["version.h"],
    visibility = ["//:__subpackages__"],
)
