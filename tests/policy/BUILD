load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_test(
    name = "pytorch_test",
    size = "small",
    srcs = [
        "pytorch_conf_test.cc",
        "pytorch_test.cc",
    ],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        "//adapters:create",
        "//allocator",
        "//allocator/backing:simulated_backing",
        "//allocator/base:pytorch_conf",
        "//tests/allocator:support",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "pytorch_commands_test",
    size = "medium",
    srcs = ["pytorch_commands_test.cc"],
    data = [
        "//benchmarks:all_traces",
        "//examples:tf_keras_transformer_varlen.csv.gz",
        "//tests/data/pytorch",
    ],
    deps = [
        "//allocator/base:pytorch_conf",
        "//dump/formats:read",
        "//dump/replay",
        "//tests/cli:run_bfc",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
        "@nlohmann_json//:json",
    ],
)
