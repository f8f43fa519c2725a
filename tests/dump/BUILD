load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_test(
    name = "state_test",
    size = "small",
    srcs = ["state_test.cc"],
    tags = ["sanitize"],
    deps = [
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/answer:explain",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

# The trace is of ResNet-50 trained with Adam in PyTorch. The placements are
# those of TensorFlow 2.19.1's own allocator, with doubling regions.
cc_test(
    name = "history_test",
    size = "small",
    srcs = ["history_test.cc"],
    data = [
        "pt_resnet50_adam.tensorflow_placements.csv.gz",
        "//benchmarks:traces/pt_resnet50_adam.csv.gz",
    ],
    tags = ["sanitize"],
    deps = [
        "//allocator",
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/analysis:history_figures",
        "//dump/analysis:label",
        "//dump/formats:trace_csv",
        "//dump/formats/parts:input",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:fit",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)
