load("@rules_cc//cc:cc_library.bzl", "cc_library")

# Every folder but those below this one.
package_group(
    name = "above",
    packages = [
        "-//allocator/backing/...",
        "-//allocator/base/...",
        "-//allocator/core/...",
        "-//allocator/platform/...",
        "//...",
    ],
)

cc_library(
    name = "state",
    srcs = ["state.cc"],
    hdrs = [
        "circumstances.h",
        "figures.h",
        "provenance.h",
        "state.h",
    ],
    visibility = ["//visibility:public"],
)

cc_library(
    name = "verdict",
    srcs = [
        "quantities.cc",
        "verdict.cc",
        "verdict_text.cc",
    ],
    hdrs = [
        "quantities.h",
        "verdict.h",
    ],
    visibility = [":above"],
    deps = [
        ":state",
        "//allocator/base:byte_size",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "platform",
    srcs = ["platform.cc"],
    hdrs = ["platform.h"],
    visibility = [":above"],
    deps = [
        ":state",
        "@abseil-cpp//absl/strings",
    ],
)
