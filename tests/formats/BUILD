load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "reading",
    testonly = True,
    srcs = ["reading.cc"],
    hdrs = ["reading.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//dump/formats:read",
        "//dump/formats/parts:input",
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
        "//dump/formats:lifetime_csv",
        "//dump/formats:memory_dump",
        "//dump/formats:read",
        "//dump/formats:trace_csv",
        "//dump/formats/parts:check_state",
        "//dump/formats/parts:input",
        "//dump/formats/parts:limits",
        "//dump/formats/parts:output_file",
        "//dump/formats/parts:utf8",
        "//dump/formats/pytorch:pickle",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "jobs_test",
    size = "small",
    srcs = ["jobs_test.cc"],
    data = ["//tests/data/jobs"],
    deps = [
        ":reading",
        "//allocator/state",
        "//dump/analysis:holders",
        "//dump/analysis:label",
        "//dump/formats:read",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:prepare",
        "@googletest//:gtest_main",
    ],
)
