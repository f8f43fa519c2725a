load("@rules_cc//cc:cc_library.bzl", "cc_library")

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
        "cuda_peers.cc",
    ],
    hdrs = [
        "cuda_context.h",
        "cuda_driver.h",
        "cuda_peers.h",
    ],
    linkopts = ["-ldl"],
    visibility = [
        "//adapters/c:__pkg__",
        "//tests:__subpackages__",
    ],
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
    visibility = [
        "//allocator/engine:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":cuda_driver",
        "//allocator/backing",
        "//allocator/platform:host_limits",
        "//allocator/platform:mutex",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
