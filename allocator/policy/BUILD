load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//allocator/engine:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "rules",
    srcs = [
        "compact.cc",
        "tensorflow.cc",
    ],
    hdrs = ["rules.h"],
    visibility = [
        "//allocator/engine:__pkg__",
        "//dump/replay:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//allocator/base",
        "//allocator/base:units",
        "//allocator/core",
        "//allocator/growth",
    ],
)

cc_library(
    name = "pytorch",
    srcs = [
        "pytorch_block_pool.cc",
        "pytorch_cache.cc",
        "pytorch_pages.cc",
    ],
    hdrs = [
        "pytorch_block_pool.h",
        "pytorch_cache.h",
        "pytorch_rules.h",
    ],
    implementation_deps = [
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
    visibility = [
        "//allocator/engine:__pkg__",
        "//dump/replay:__pkg__",
    ],
    deps = [
        "//allocator/base",
        "//allocator/base:op_name",
        "//allocator/base:pytorch_conf",
        "//allocator/base:stream",
        "//allocator/base:units",
        "//allocator/core",
        "//allocator/growth",
    ],
)
