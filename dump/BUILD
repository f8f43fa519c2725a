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
    srcs = ["blockers.cc"],
    hdrs = [
        "blockers.h",
        "explain_state.h",
    ],
    deps = [
        ":holders",
        "//allocator/state",
        "//allocator/state:verdict",
    ],
)

cc_library(
    name = "replay",
    hdrs = ["replay.h"],
    deps = [
        ":contents",
        "//allocator",
        "@abseil-cpp//absl/status:statusor",
    ],
)
