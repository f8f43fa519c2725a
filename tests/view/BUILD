load("@rules_cc//cc:cc_test.bzl", "cc_test")

# The page itself is tested in a browser, by ./run.
cc_test(
    name = "geometry_test",
    size = "small",
    srcs = ["geometry_test.cc"],
    deps = [
        "//allocator/state",
        "//dump/view:geometry",
        "@googletest//:gtest_main",
    ],
)
