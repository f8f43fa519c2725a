load("@rules_cc//cc:cc_library.bzl", "cc_library")

package_group(
    name = "allocator",
    packages = [
        "-//allocator/platform/...",
        "//allocator/...",
    ],
)

# Every folder but those that this one uses.
package_group(
    name = "above",
    packages = [
        "-//allocator/platform/...",
        "//...",
    ],
)

cc_library(
    name = "byte_size",
    srcs = ["byte_size.cc"],
    hdrs = [
        "byte_size.h",
        "format.h",
    ],
    visibility = [":above"],
    deps = [
        "@abseil-cpp//absl/numeric:int128",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "version",
    hdrs = ["version.h"],
    visibility = [":above"],
)

cc_library(
    name = "pytorch_conf",
    srcs = ["pytorch_conf.cc"],
    hdrs = [
        "pytorch_conf.h",
        "pytorch_settings.h",
    ],
    visibility = [":above"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "units",
    srcs = ["extent_set.cc"],
    hdrs = [
        "extent.h",
        "extent_set.h",
        "reserved_set.h",
        "shared_field.h",
        "units.h",
    ],
    visibility = [
        ":allocator",
        "//dump/replay:__pkg__",
        "//tests:__subpackages__",
    ],
)

cc_library(
    name = "stream",
    hdrs = ["stream.h"],
    visibility = [":allocator"],
)

cc_library(
    name = "op_name",
    srcs = ["op_name.cc"],
    hdrs = [
        "name_hints.h",
        "op_name.h",
    ],
    implementation_deps = [
        "//allocator/platform:fork_guard",
        "//allocator/platform:mutex",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/hash",
    ],
    visibility = [
        ":allocator",
        "//adapters/c:__pkg__",
    ],
)

# The types that the public headers pass on.
cc_library(
    name = "base",
    srcs = [
        "error.cc",
        "options.cc",
    ],
    hdrs = [
        "allocation.h",
        "error.h",
        "options.h",
        "stats.h",
    ],
    implementation_deps = [
        ":byte_size",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:cord",
    ],
    visibility = [":allocator"],
    deps = [
        ":op_name",
        ":pytorch_conf",
        ":stream",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
