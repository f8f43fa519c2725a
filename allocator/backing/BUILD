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
    visibility = ["//:__subpackages__"],
    deps = [":backing"],
)

cc_library(
    name = "address_set",
    srcs = ["address_set.cc"],
    hdrs = ["address_set.h"],
    visibility = ["//allocator:__subpackages__"],
)

cc_library(
    name = "buffer_backing",
    srcs = ["buffer_backing.cc"],
    hdrs = ["buffer_backing.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":address_set",
        ":backing",
    ],
)
