load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_test(
    name = "adapters_test",
    size = "small",
    srcs = ["adapters_test.cc"],
    tags = ["sanitize"],
    deps = [
        "//adapters:dlpack",
        "//adapters:pmr",
        "//adapters/c",
        "//adapters/c:wrapper",
        "//tests/tensor:fixtures",
        "@googletest//:gtest_main",
    ],
)
