load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "header",
    hdrs = ["bfc/bfc.h"],
    includes = ["."],
    visibility = ["//visibility:public"],
)
