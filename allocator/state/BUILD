load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "state",
    srcs = ["state.cc"],
    hdrs = [
        "figures.h",
        "provenance.h",
        "state.h",
    ],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "verdict",
    srcs = ["verdict.cc"],
    hdrs = ["verdict.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":state",
        "//allocator/base:byte_size",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
