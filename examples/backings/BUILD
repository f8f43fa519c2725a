load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_test(
    name = "own_backing",
    size = "small",
    srcs = ["own_backing.cc"],
    deps = [
        "//adapters:create",
        "//allocator/backing",
    ],
)
