load("@rules_cc//cc:cc_test.bzl", "cc_test")

# The tests that need Python, NumPy or PyTorch are run by ./run.
cc_test(
    name = "cuda_entry_points_test",
    size = "small",
    srcs = ["cuda_entry_points_test.cc"],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        "//adapters/c",
        "//tests/cuda:stand_in",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "tally_test",
    size = "small",
    srcs = ["tally_test.cc"],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        "//adapters/python:tally",
        "//allocator/threads",
        "@googletest//:gtest_main",
    ],
)
