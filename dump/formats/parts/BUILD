load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters:__subpackages__",
    "//benchmarks:__subpackages__",
    "//cli:__pkg__",
    "//dump/formats:__subpackages__",
    "//tensor:__pkg__",
    "//tests:__subpackages__",
])

# Those who may use the parts that formats are built from.
package_group(
    name = "readers",
    packages = [
        "//dump/formats/...",
        "//tests/...",
    ],
)

cc_library(
    name = "input",
    srcs = [
        "byte_source.cc",
        "input.cc",
    ],
    hdrs = [
        "byte_source.h",
        "input.h",
    ],
    deps = [
        ":limits",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@zlib",
    ],
)

cc_library(
    name = "output_file",
    srcs = ["output_file.cc"],
    hdrs = ["output_file.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@zlib",
    ],
)

cc_library(
    name = "limits",
    hdrs = ["limits.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "utf8",
    srcs = ["utf8.cc"],
    hdrs = ["utf8.h"],
    deps = [
        "@abseil-cpp//absl/strings",
        "@utfcpp",
    ],
)

cc_library(
    name = "name_table",
    hdrs = ["name_table.h"],
    visibility = [":readers"],
    deps = ["@abseil-cpp//absl/container:flat_hash_map"],
)

cc_library(
    name = "stack_table",
    srcs = ["stack_table.cc"],
    hdrs = ["stack_table.h"],
    visibility = [":readers"],
    deps = [
        ":limits",
        "//allocator/state",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "history_builder",
    srcs = ["history_builder.cc"],
    hdrs = ["history_builder.h"],
    visibility = [":readers"],
    deps = [
        ":limits",
        ":name_table",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "check_state",
    srcs = ["check_state.cc"],
    hdrs = ["check_state.h"],
    visibility = [":readers"],
    deps = [
        ":limits",
        "//allocator/state",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "csv_cell",
    srcs = ["csv_cell.cc"],
    hdrs = ["csv_cell.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "csv_splitter",
    srcs = ["csv_splitter.cc"],
    hdrs = ["csv_splitter.h"],
    visibility = ["//visibility:private"],
    deps = [
        "@abseil-cpp//absl/strings",
        "@jsoncons",
    ],
)

cc_library(
    name = "csv_table",
    srcs = ["csv_table.cc"],
    hdrs = ["csv_table.h"],
    visibility = [":readers"],
    deps = [
        ":csv_cell",
        ":csv_splitter",
        ":input",
        ":limits",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "per_allocator",
    hdrs = ["per_allocator.h"],
    visibility = [":readers"],
    deps = [
        ":limits",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
)
