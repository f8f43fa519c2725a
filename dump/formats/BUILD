load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters:__subpackages__",
    "//benchmarks:__subpackages__",
    "//cli:__pkg__",
    "//dump/answer:__pkg__",
    "//tensor:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "read",
    srcs = ["read.cc"],
    hdrs = ["read.h"],
    deps = [
        ":lifetime_csv",
        ":proto_file",
        ":stacks_in_names",
        ":trace_csv",
        "//dump/formats/logs",
        "//dump/formats/parts:check_state",
        "//dump/formats/parts:input",
        "//dump/formats/pytorch:profile",
        "//dump/formats/pytorch:snapshot",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "stacks_in_names",
    srcs = ["stacks_in_names.cc"],
    hdrs = ["stacks_in_names.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//allocator/state",
        "//dump/formats/parts:limits",
        "//dump/formats/parts:name_table",
        "//dump/formats/parts:stack_table",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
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
        "//dump/formats/parts:csv_cell",
        "//dump/formats/parts:csv_table",
        "//dump/formats/parts:history_builder",
        "//dump/formats/parts:input",
        "//dump/formats/parts:name_table",
        "//dump/formats/parts:output_file",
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
        ":encoding",
        "//allocator/state",
        "//dump/formats/parts:check_state",
        "//dump/formats/parts:limits",
        "//dump/formats/parts:name_table",
        "//dump/formats/parts:output_file",
        "//dump/formats/parts:stack_table",
        "//dump/formats/parts:utf8",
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
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":encoding",
        "//dump/formats/parts:input",
        "//dump/formats/parts:limits",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@protobuf",
    ],
)

cc_library(
    name = "proto_file",
    srcs = ["proto_file.cc"],
    hdrs = ["proto_file.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":encoding",
        ":memory_dump",
        ":proto_syntax",
        "//dump/formats/parts:input",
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
        "//dump/formats/parts:csv_table",
        "//dump/formats/parts:history_builder",
        "//dump/formats/parts:input",
        "//dump/formats/parts:limits",
        "//dump/formats/parts:name_table",
        "//dump/formats/parts:output_file",
        "//dump/model",
        "@abseil-cpp//absl/numeric:int128",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "perfetto",
    srcs = ["perfetto.cc"],
    hdrs = ["perfetto.h"],
    deps = [
        "//dump/formats/parts:output_file",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
    ],
)
