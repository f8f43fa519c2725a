load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters:__subpackages__",
    "//benchmarks:__subpackages__",
    "//cli:__pkg__",
    "//dump/analysis:__pkg__",
    "//dump/view:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "replay",
    srcs = [
        "replay.cc",
        "simulated_device.h",
    ],
    hdrs = ["replay.h"],
    deps = [
        "//allocator",
        "//allocator/backing",
        "//allocator/backing:simulated_backing",
        "//allocator/state",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "fit",
    srcs = ["fit.cc"],
    hdrs = ["fit.h"],
    deps = [
        ":replay",
        "//allocator",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
