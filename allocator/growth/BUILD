load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "growth",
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
        "//allocator/platform:mutex",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)
