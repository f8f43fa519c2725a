load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

cc_binary(
    name = "bfc",
    visibility = ["//visibility:public"],
    deps = ["//cli:main"],
)
