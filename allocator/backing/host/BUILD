load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "host_backing",
    srcs = [
        "host_backing.cc",
        "host_range.cc",
        "host_range.h",
    ],
    hdrs = ["host_backing.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//allocator/backing",
        "//allocator/backing:address_set",
        "//allocator/platform:host_limits",
        "//allocator/platform:host_mapping",
    ],
)
