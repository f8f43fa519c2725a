load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "state",
    srcs = ["state.cc"],
    hdrs = [
        "figures.h",
        "state.h",
    ],
    visibility = ["//visibility:public"],
)
