load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "reading",
    testonly = True,
    srcs = ["reading.cc"],
    hdrs = ["reading.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//dump/formats:input",
        "//dump/formats:read",
        "//dump/model",
        "@abseil-cpp//absl/strings",
    ],
)

cc_test(
    name = "formats_test",
    size = "small",
    srcs = [
        "csv_test.cc",
        "failures_test.cc",
        "files_test.cc",
        "proto_test.cc",
        "pytorch_test.cc",
    ],
    data = ["//tests/data/formats"],
    tags = ["sanitize"],
    deps = [
        ":reading",
        "//allocator/state",
        "//dump/formats:check_state",
        "//dump/formats:input",
        "//dump/formats:lifetime_csv",
        "//dump/formats:limits",
        "//dump/formats:memory_dump",
        "//dump/formats:output_file",
        "//dump/formats:read",
        "//dump/formats:trace_csv",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)
