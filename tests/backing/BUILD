load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "process",
    srcs = ["process.cc"],
    hdrs = ["process.h"],
)

cc_test(
    name = "backing_test",
    srcs = ["backing_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":process",
        "//allocator/backing:buffer_backing",
        "//allocator/backing:host_backing",
        "//allocator/backing:host_limits",
        "@googletest//:gtest_main",
    ],
)
