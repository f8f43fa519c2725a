load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

package(default_testonly = True)

cc_library(
    name = "support",
    srcs = [
        "reference_allocator.cc",
        "strict_device.cc",
        "support.cc",
    ],
    hdrs = [
        "reference_allocator.h",
        "strict_device.h",
        "support.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//allocator",
        "//allocator/backing:simulated_backing",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "contract",
    srcs = ["contract.cc"],
    hdrs = ["contract.h"],
    copts = ["-O1"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":support",
        "//allocator",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest",
    ],
    alwayslink = True,
)

cc_test(
    name = "contract_test",
    size = "small",
    srcs = ["contract_test.cc"],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        ":contract",
        "//allocator/backing:buffer_backing",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "allocator_test",
    size = "small",
    srcs = [
        "failure_test.cc",
        "growth_test.cc",
        "options_test.cc",
        "pending_test.cc",
        "pool_test.cc",
        "resize_test.cc",
        "stream_shard_test.cc",
        "supply_test.cc",
    ],
    tags = ["sanitize"],
    deps = [
        ":support",
        "//allocator/base:byte_size",
        "//allocator/state:verdict",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "property_test",
    srcs = ["property_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":support",
        "//allocator/state:verdict",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "thread_test",
    srcs = [
        "stream_thread_test.cc",
        "thread_test.cc",
    ],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        ":support",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "parts_test",
    size = "small",
    srcs = [
        "core_test.cc",
        "grower_test.cc",
        "lock_test.cc",
    ],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        ":support",
        "//allocator/base:units",
        "//allocator/core",
        "//allocator/growth",
        "//allocator/platform:system",
        "//allocator/threads",
        "@googletest//:gtest_main",
    ],
)

# Replaces operator new, so it is a program of its own.
cc_test(
    name = "refusal_test",
    srcs = ["refusal_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":support",
        "//allocator/backing:simulated_backing",
        "//allocator/backing/host:host_backing",
        "//allocator/platform:system",
        "@googletest//:gtest_main",
    ],
)

# A program of its own, which ends before its thread's first tick.
cc_test(
    name = "idle_test",
    size = "small",
    srcs = ["idle_test.cc"],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        ":support",
        "//allocator/platform:fork_guard",
        "@googletest//:gtest_main",
    ],
)
