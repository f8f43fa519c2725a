load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "work_functions",
    hdrs = ["work_functions.h"],
    deps = ["//allocator/backing/cuda:cuda_abi"],
)

cc_binary(
    name = "libcuda.so.1",
    srcs = glob(["stand_in/*"]),
    linkopts = [
        "-Wl,-soname,libcuda.so.1",
        # It has its own operator new, so it must not borrow the templates of a program.
        "-Wl,-Bsymbolic-functions",
        "-ldl",
    ],
    linkshared = True,
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":work_functions",
        "//adapters/hollow:common",
    ],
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
        "//allocator/backing/cuda:cuda_driver",
    ],
)

cc_test(
    name = "stand_in_test",
    srcs = ["stand_in_test.cc"],
    deps = [
        ":gpu",
        ":stand_in",
        "//allocator/backing/cuda:cuda_driver",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "cuda_backing_test",
    srcs = ["cuda_backing_test.cc"],
    tags = ["sanitize"],
    deps = [
        ":gpu",
        ":stand_in",
        "//allocator",
        "//allocator/backing/cuda:cuda_backing",
        "@googletest//:gtest_main",
    ],
)

cc_library(
    name = "gpu_check_main",
    testonly = True,
    srcs = [
        "gpu_check.cc",
        "race_check.cc",
        "timings.cc",
        "timings.h",
    ],
    deps = [
        ":gpu",
        "//allocator",
        "//tests/allocator:contract",
        "@googletest//:gtest",
    ],
    alwayslink = True,
)

# One file to copy to a machine with a GPU.
cc_binary(
    name = "gpu_check",
    testonly = True,
    deps = [":gpu_check_main"],
)

cc_test(
    name = "gpu_check_test",
    srcs = ["gpu_check_test.cc"],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        ":gpu_check_main",
        ":stand_in",
        "@googletest//:gtest",
    ],
)
