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
