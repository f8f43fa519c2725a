load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "backing",
    hdrs = ["backing.h"],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "simulated_backing",
    srcs = ["simulated_backing.cc"],
    hdrs = ["simulated_backing.h"],
    visibility = ["//visibility:public"],
    deps = [":backing"],
)
