load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [":users"])

# The layers that may use this one.
package_group(
    name = "users",
    packages = [
        "//",
        "//adapters/...",
        "//benchmarks/...",
        "//cli/...",
        "//dump/...",
        "//examples/...",
        "//tensor/...",
        "//tests/...",
    ],
)

cc_library(
    name = "contents",
    hdrs = [
        "contents.h",
        "history.h",
    ],
    deps = ["//allocator/state"],
)

cc_library(
    name = "holders",
    srcs = ["holders.cc"],
    hdrs = ["holders.h"],
    deps = ["@abseil-cpp//absl/container:flat_hash_map"],
)

cc_library(
    name = "explain_history",
    srcs = [
        "explain_history.cc",
        "leaks.cc",
    ],
    hdrs = [
        "explain_history.h",
        "leaks.h",
    ],
    deps = [
        ":contents",
        ":holders",
        "@abseil-cpp//absl/container:flat_hash_set",
    ],
)

cc_library(
    name = "explain_state",
    srcs = [
        "advice.cc",
        "advice.h",
        "blockers.cc",
        "explain_state.cc",
        "picture.cc",
    ],
    hdrs = [
        "blockers.h",
        "explain_state.h",
        "picture.h",
    ],
    deps = [
        ":holders",
        "//allocator:byte_size",
        "//allocator/state",
        "//allocator/state:verdict",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "replay",
    srcs = [
        "replay.cc",
        "simulated_device.h",
    ],
    hdrs = ["replay.h"],
    deps = [
        ":contents",
        "//allocator",
        "//allocator/backing",
        "//allocator/backing:simulated_backing",
        "//allocator/state",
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
        ":contents",
        ":explain_history",
        ":replay",
        "//allocator",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "diff",
    srcs = ["diff.cc"],
    hdrs = ["diff.h"],
    deps = [
        "//allocator/state",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
)
