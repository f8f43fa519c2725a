load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//allocator:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "host_limits",
    srcs = ["host_limits.cc"],
    hdrs = ["host_limits.h"],
    deps = [
        "@abseil-cpp//absl/algorithm:container",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "host_mapping",
    srcs = ["host_mapping.cc"],
    hdrs = ["host_mapping.h"],
    deps = ["//allocator/backing:address_set"],
)
