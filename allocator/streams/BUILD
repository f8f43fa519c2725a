load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "streams",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//allocator/engine:__pkg__",
        "//allocator/policy:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//allocator/backing",
        "//allocator/base",
        "//allocator/base:units",
        "//allocator/core",
    ],
)
