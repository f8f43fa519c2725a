load("@rules_cc//cc:cc_test.bzl", "cc_test")

# The tests that need Python, NumPy or PyTorch are run by ./run.
cc_test(
    name = "cuda_entry_points_test",
    size = "small",
    srcs = ["cuda_entry_points_test.cc"],
    deps = [
        "//adapters/c",
        "//tests/cuda:stand_in",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)
