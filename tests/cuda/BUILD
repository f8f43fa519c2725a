load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "work_functions",
    hdrs = ["work_functions.h"],
    deps = ["//allocator/backing:cuda_driver"],
)

cc_binary(
    name = "libcuda.so.1",
    srcs = glob(["stand_in/*"]),
    linkopts = ["-Wl,-soname,libcuda.so.1"],
    linkshared = True,
    visibility = ["//tests:__subpackages__"],
    deps = [":work_functions"],
)

# In a program that links this, dlopen finds the stand-in even beside a GPU.
cc_library(
    name = "stand_in",
    srcs = [":libcuda.so.1"],
    hdrs = ["stand_in/controls.h"],
    visibility = ["//tests:__subpackages__"],
)

cc_library(
    name = "gpu",
    srcs = ["gpu.cc"],
    hdrs = ["gpu.h"],
    deps = [
        ":work_functions",
        "//allocator/backing",
        "//allocator/backing:cuda_driver",
    ],
)

cc_test(
    name = "stand_in_test",
    srcs = ["stand_in_test.cc"],
    deps = [
        ":gpu",
        ":stand_in",
        "//allocator/backing:cuda_driver",
        "@googletest//:gtest_main",
    ],
)
