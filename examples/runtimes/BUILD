load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//tests:__subpackages__"])

cc_binary(
    name = "dlpack",
    srcs = ["dlpack.cc"],
    deps = [
        "//adapters:create",
        "//adapters:dlpack",
    ],
)

# As a user outside Bazel would build it: C++17, and the shared library.
cc_binary(
    name = "pmr",
    srcs = [
        "pmr.cc",
        "//:libbfc.so.1",
    ],
    copts = ["-std=c++17"],
    deps = ["//adapters/c:wrapper"],
)

# tests/runtimes/run installs what these two need.
cc_library(
    name = "small_model",
    hdrs = ["small_model.h"],
    tags = ["manual"],
    deps = ["@runtimes//:onnxruntime"],
)

cc_binary(
    name = "onnxruntime",
    srcs = [
        "onnxruntime.cc",
        "//:libbfc.so.1",
    ],
    tags = ["manual"],
    deps = [
        ":small_model",
        "//adapters/c:wrapper",
    ],
)

filegroup(
    name = "sources",
    srcs = glob(["*.cc"]),
)
