load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

package(default_testonly = True)

cc_library(
    name = "targets",
    srcs = [
        "allocator_target.cc",
        "reader_targets.cc",
    ],
    hdrs = ["targets.h"],
    deps = [
        "//allocator",
        "//allocator/backing",
        "//allocator/engine",
        "//allocator/state",
        "//cli:answer_text",
        "//dump/analysis:label",
        "//dump/answer",
        "//dump/formats:encoding",
        "//dump/formats:lifetime_csv",
        "//dump/formats:memory_dump",
        "//dump/formats:proto_file",
        "//dump/formats:read",
        "//dump/formats:trace_csv",
        "//dump/formats/parts:input",
        "//dump/formats/pytorch:profile",
        "//dump/formats/pytorch:snapshot",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:fit",
        "//dump/replay:prepare",
        "//tests/allocator:support",
        "//tests/formats:reading",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "entry_point",
    srcs = ["fuzzer.cc"],
    deps = [":targets"],
    alwayslink = True,
)

# Links only with --config=fuzz, which brings libFuzzer's main().
cc_binary(
    name = "fuzzer",
    tags = ["manual"],
    deps = [":entry_point"],
)

cc_test(
    name = "inputs_test",
    size = "small",
    srcs = ["inputs_test.cc"],
    data = glob(["inputs/**"]),
    tags = ["sanitize"],
    deps = [
        ":targets",
        "@googletest//:gtest_main",
    ],
)
