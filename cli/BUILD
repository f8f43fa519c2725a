load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//tests/cli:__pkg__"])

cc_library(
    name = "main",
    srcs = ["main.cc"],
    # The parser's templates are slow to optimise, and run once.
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    visibility = ["//:__pkg__"],
    deps = [
        ":bench_command",
        ":command",
        ":explaining_commands",
        ":text",
        ":view_command",
        "//allocator/base:byte_size",
        "//allocator/base:version",
        "@abseil-cpp//absl/strings",
        "@cli11",
    ],
)

cc_library(
    name = "explaining_commands",
    srcs = [
        "analyze_command.cc",
        "answer_json.cc",
        "conversion.cc",
        "convert_command.cc",
        "diff_command.cc",
        "diff_text.cc",
        "fit_command.cc",
        "replay_command.cc",
    ],
    hdrs = [
        "answer_json.h",
        "conversion.h",
        "diff_text.h",
    ],
    deps = [
        ":answer_text",
        ":command",
        ":text",
        "//allocator",
        "//allocator/base:byte_size",
        "//allocator/base:pytorch_conf",
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/analysis:diff",
        "//dump/analysis:holders",
        "//dump/analysis:stacks",
        "//dump/answer",
        "//dump/formats:encoding",
        "//dump/formats:lifetime_csv",
        "//dump/formats:memory_dump",
        "//dump/formats:perfetto",
        "//dump/formats:trace_csv",
        "//dump/formats/parts:csv_cell",
        "//dump/formats/parts:output_file",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:fit",
        "//dump/replay:prepare",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "bench_command",
    srcs = ["bench_command.cc"],
    deps = [
        ":command",
        ":text",
        "//adapters/c",
        "//allocator",
        "//allocator/base:byte_size",
        "//dump/model",
        "//dump/replay:fit",
        "//timing",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "view_command",
    srcs = ["view_command.cc"],
    deps = [
        ":command",
        ":text",
        "//allocator",
        "//allocator/base:byte_size",
        "//dump/answer",
        "//dump/formats/parts:output_file",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:prepare",
        "//dump/view:geometry",
        "//dump/view:page",
        "@abseil-cpp//absl/algorithm:container",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

# What a file says, in words.
cc_library(
    name = "answer_text",
    srcs = [
        "answer_text.cc",
        "holders_text.cc",
        "state_text.cc",
    ],
    hdrs = ["answer_text.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":command",
        ":text",
        "//allocator/base:byte_size",
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/analysis:holders",
        "//dump/analysis:stacks",
        "//dump/answer",
        "//dump/model",
        "//dump/replay",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

# What every command needs.
cc_library(
    name = "command",
    srcs = [
        "allocator_flags.cc",
        "files.cc",
        "progress.cc",
    ],
    hdrs = [
        "allocator_flags.h",
        "command.h",
        "files.h",
        "json.h",
        "progress.h",
    ],
    deps = [
        ":text",
        "//allocator",
        "//allocator/base:pytorch_conf",
        "//dump/answer",
        "//dump/answer:json",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:prepare",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@indicators",
        "@nlohmann_json//:json",
    ],
)

cc_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = ["text.h"],
    deps = [
        "//dump/answer:words",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
