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
    name = "read",
    srcs = ["read.cc"],
    hdrs = ["read.h"],
    deps = [
        ":check_state",
        ":input",
        ":lifetime_csv",
        ":proto_file",
        ":stacks_in_names",
        ":trace_csv",
        "//dump/formats/logs",
        "//dump/formats/pytorch:profile",
        "//dump/formats/pytorch:snapshot",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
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
    deps = ["@abseil-cpp//absl/strings"],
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
    name = "stacks_in_names",
    srcs = ["stacks_in_names.cc"],
    hdrs = ["stacks_in_names.h"],
    visibility = [":readers"],
    deps = [
        ":limits",
        ":name_table",
        ":stack_table",
        "//allocator/state",
        "//dump/model",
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
    name = "trace_csv",
    srcs = [
        "trace_csv_reader.cc",
        "trace_csv_writer.cc",
    ],
    hdrs = ["trace_csv.h"],
    deps = [
        ":csv_cell",
        ":csv_table",
        ":history_builder",
        ":input",
        ":name_table",
        ":output_file",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/hash",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "encoding",
    hdrs = ["encoding.h"],
)

cc_library(
    name = "memory_dump",
    srcs = [
        "dump_stacks.cc",
        "dump_stacks.h",
        "memory_dump_reader.cc",
        "memory_dump_writer.cc",
    ],
    hdrs = ["memory_dump.h"],
    deps = [
        ":check_state",
        ":encoding",
        ":limits",
        ":name_table",
        ":output_file",
        ":stack_table",
        ":utf8",
        "//allocator/state",
        "//dump/model",
        "//proto:memory_dump_cc_proto",
        "@abseil-cpp//absl/numeric:int128",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
        "@protobuf",
    ],
)

cc_library(
    name = "proto_syntax",
    srcs = ["proto_syntax.cc"],
    hdrs = ["proto_syntax.h"],
    visibility = [":readers"],
    deps = [
        ":encoding",
        ":input",
        ":limits",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@protobuf",
    ],
)

cc_library(
    name = "proto_file",
    srcs = ["proto_file.cc"],
    hdrs = ["proto_file.h"],
    visibility = [":readers"],
    deps = [
        ":encoding",
        ":input",
        ":memory_dump",
        ":proto_syntax",
        "//dump/formats/tensorflow:step_stats",
        "//dump/formats/tensorflow:xplane",
        "//dump/model",
        "//proto:memory_dump_cc_proto",
        "//proto:memory_log_cc_proto",
        "//proto:xplane_cc_proto",
        "@abseil-cpp//absl/status:statusor",
        "@protobuf",
    ],
)

cc_library(
    name = "lifetime_csv",
    srcs = ["lifetime_csv.cc"],
    hdrs = ["lifetime_csv.h"],
    deps = [
        ":csv_table",
        ":history_builder",
        ":input",
        ":limits",
        ":name_table",
        ":output_file",
        "//dump/model",
        "@abseil-cpp//absl/numeric:int128",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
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

cc_library(
    name = "perfetto",
    srcs = ["perfetto.cc"],
    hdrs = ["perfetto.h"],
    deps = [
        ":output_file",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
    ],
)
