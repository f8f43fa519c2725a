load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "threads",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//adapters/c:__pkg__",
        "//adapters/python:__pkg__",
        "//allocator:__pkg__",
        "//allocator/engine:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//allocator/base:op_name",
        "//allocator/base:stream",
        "//allocator/base:units",
        "//allocator/core",
        "//allocator/platform:fork_guard",
        "//allocator/platform:mutex",
        "//allocator/platform:system",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:no_destructor",
    ],
)
