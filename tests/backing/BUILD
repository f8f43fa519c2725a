load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "process",
    srcs = ["process.cc"],
    hdrs = ["process.h"],
    visibility = ["//benchmarks/host:__pkg__"],
)

cc_test(
    name = "backing_test",
    srcs = ["backing_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":process",
        "//allocator/backing:buffer_backing",
        "//allocator/backing/host:host_backing",
        "//allocator/platform:host_limits",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "host_pool_test",
    srcs = ["host_pool_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":process",
        "//allocator",
        "//allocator/backing:buffer_backing",
        "//allocator/platform:host_limits",
        "@googletest//:gtest_main",
    ],
)
