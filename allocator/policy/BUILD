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
    deps = [
        "//allocator/base",
        "//allocator/base:units",
        "//allocator/core",
        "//allocator/growth",
    ],
)
