load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "host_backing",
    srcs = [
        "host_backing.cc",
        "host_mapping.cc",
        "host_mapping.h",
        "host_range.cc",
        "host_range.h",
    ],
    hdrs = ["host_backing.h"],
    implementation_deps = [
        "//allocator/base:units",
        "//allocator/platform:host_limits",
        "//allocator/platform:system",
    ],
    visibility = [
        "//allocator/engine:__pkg__",
        "//benchmarks:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//allocator/backing"],
)
