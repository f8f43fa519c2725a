load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "core",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//allocator/engine:__pkg__",
        "//allocator/growth:__pkg__",
        "//allocator/policy:__pkg__",
        "//allocator/streams:__pkg__",
        "//allocator/threads:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//allocator/base:op_name",
        "//allocator/base:units",
        "//allocator/platform:table_memory",
    ],
)
