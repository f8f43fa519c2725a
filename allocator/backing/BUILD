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

cc_library(
    name = "host_limits",
    srcs = ["host_limits.cc"],
    hdrs = ["host_limits.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "@abseil-cpp//absl/algorithm:container",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "host_backing",
    srcs = [
        "host_backing.cc",
        "host_mapping.cc",
        "host_mapping.h",
        "host_range.cc",
        "host_range.h",
    ],
    hdrs = ["host_backing.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":address_set",
        ":backing",
        ":host_limits",
    ],
)

cc_library(
    name = "cuda_abi",
    hdrs = ["cuda_abi.h"],
    visibility = ["//tests/cuda:__pkg__"],
)

cc_library(
    name = "cuda_driver",
    srcs = [
        "cuda_context.cc",
        "cuda_driver.cc",
    ],
    hdrs = [
        "cuda_context.h",
        "cuda_driver.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":cuda_abi",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "cuda_backing",
    srcs = [
        "cuda_backing.cc",
        "cuda_events.cc",
        "cuda_events.h",
        "cuda_memory.cc",
        "cuda_memory.h",
    ],
    hdrs = ["cuda_backing.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        ":backing",
        ":cuda_driver",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
