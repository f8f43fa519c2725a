load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":copts.bzl", "FAST_PATH_COPTS")

package(default_visibility = [
    "//adapters:__pkg__",
    "//adapters/c:__pkg__",
    "//adapters/python:__pkg__",
    "//allocator:__pkg__",
    "//dump/replay:__pkg__",
    "//tensor:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "hooks",
    hdrs = ["hooks.h"],
    deps = [
        "//allocator/backing",
        "//allocator/state",
    ],
)

cc_library(
    name = "engine",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["hooks.h"],
    ),
    copts = FAST_PATH_COPTS,
    implementation_deps = [
        "//allocator/backing:simulated_backing",
        "//allocator/backing/cuda:cuda_backing",
        "//allocator/backing/host:host_backing",
        "//allocator/base:byte_size",
        "//allocator/platform:host_limits",
        "//allocator/platform:system",
        "//allocator/state:verdict",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
    deps = [
        ":hooks",
        "//allocator/backing",
        "//allocator/base",
        "//allocator/base:units",
        "//allocator/core",
        "//allocator/growth",
        "//allocator/platform:fork_guard",
        "//allocator/platform:mutex",
        "//allocator/policy:pytorch",
        "//allocator/policy:rules",
        "//allocator/state",
        "//allocator/streams",
        "//allocator/threads",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:prefetch",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/synchronization",
        "@abseil-cpp//absl/time",
    ],
)
