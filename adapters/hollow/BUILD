load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

# What the tests' stand-in, which checks every call, has in common with the device.
cc_library(
    name = "common",
    srcs = ["library_calls.cc"],
    hdrs = [
        "card.h",
        "driver_prices.h",
        "entry_points.h",
    ],
    visibility = ["//tests/cuda:__pkg__"],
    alwayslink = True,
)

cc_library(
    name = "device",
    srcs = [
        "contents.cc",
        "cudnn_calls.cc",
        "device.h",
        "device_calls.cc",
        "memory_calls.cc",
        "nccl_calls.cc",
        "refused.inc",
        "refused_calls.cc",
        "work_calls.cc",
    ],
    linkopts = [
        "-Wl,-soname,libcuda.so.1",
        "-ldl",
        "-pthread",
    ],
    visibility = ["//benchmarks:__pkg__"],
    deps = [":common"],
    alwayslink = True,
)

cc_binary(
    name = "libbfc_hollow.so",
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [":device"],
)

cc_binary(
    name = "libbfc_redirect.so",
    srcs = [
        "shadow.cc",
        "shadow.h",
        "shadow_calls.cc",
    ],
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
)
