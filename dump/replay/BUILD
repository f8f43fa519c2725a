load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters:__subpackages__",
    "//benchmarks:__subpackages__",
    "//cli:__pkg__",
    "//dump/analysis:__pkg__",
    "//dump/answer:__pkg__",
    "//dump/view:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "replay",
    srcs = [
        "replay.cc",
        "retracer.cc",
        "retracer.h",
        "settings.cc",
        "simulated_device.h",
    ],
    hdrs = [
        "replay.h",
        "settings.h",
    ],
    implementation_deps = [
        "//allocator/base:units",
        "//allocator/engine",
        "//allocator/policy:pytorch",
    ],
    deps = [
        "//allocator",
        "//allocator/backing",
        "//allocator/backing:simulated_backing",
        "//allocator/base:pytorch_conf",
        "//allocator/state",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

# What a replay adds to a file that has just been read.
cc_library(
    name = "prepare",
    srcs = [
        "exact_state.cc",
        "older_blocks.cc",
        "older_blocks.h",
        "prepare.cc",
    ],
    hdrs = [
        "exact_state.h",
        "prepare.h",
    ],
    implementation_deps = [
        "//allocator/base:units",
        "//allocator/policy:pytorch",
    ],
    deps = [
        ":replay",
        "//allocator/base:pytorch_conf",
        "//allocator/state",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "fit",
    srcs = ["fit.cc"],
    hdrs = ["fit.h"],
    deps = [
        ":replay",
        "//allocator",
        "//allocator/base:pytorch_conf",
        "//allocator/policy:rules",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
