load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters:__subpackages__",
    "//benchmarks:__subpackages__",
    "//cli:__pkg__",
    "//dump:__subpackages__",
    "//tensor:__pkg__",
    "//tests:__subpackages__",
    "//timing:__pkg__",
])

cc_library(
    name = "model",
    srcs = [
        "history.cc",
        "peak.cc",
    ],
    hdrs = [
        "contents.h",
        "history.h",
        "peak.h",
        "pytorch_record.h",
    ],
    deps = [
        "//allocator/base:pytorch_conf",
        "//allocator/state",
    ],
)

cc_library(
    name = "tags",
    srcs = ["tags.cc"],
    hdrs = ["tags.h"],
    visibility = ["//dump:__subpackages__"],
    deps = [
        "//allocator/state",
        "@abseil-cpp//absl/strings",
    ],
)
