load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "backing",
    hdrs = ["backing.h"],
    visibility = ["//visibility:public"],
    deps = ["//allocator/base:stream"],
)

cc_library(
    name = "simulated_backing",
    srcs = ["simulated_backing.cc"],
    hdrs = ["simulated_backing.h"],
    visibility = [
        "//allocator/engine:__pkg__",
        "//benchmarks:__subpackages__",
        "//dump:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [":backing"],
)

cc_library(
    name = "buffer_backing",
    srcs = ["buffer_backing.cc"],
    hdrs = ["buffer_backing.h"],
    implementation_deps = ["//allocator/base:units"],
    visibility = ["//visibility:public"],
    deps = [":backing"],
)
