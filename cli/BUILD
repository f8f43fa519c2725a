load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//tests/cli:__pkg__"])

cc_library(
    name = "main",
    srcs = ["main.cc"],
    # The parser's templates are slow to optimise, and run once.
    copts = ["-O0"],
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
        "holder_flags.cc",
        "holder_flags.h",
        "replay_command.cc",
    ],
    hdrs = [
        "answer_json.h",
        "conversion.h",
        "diff_text.h",
    ],
    deps = [
        ":analysis",
        ":command",
        ":replay_answer",
        ":text",
        "//allocator",
        "//allocator/base:byte_size",
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/analysis:diff",
        "//dump/analysis:explain_history",
        "//dump/analysis:explain_state",
        "//dump/analysis:holders",
        "//dump/analysis:label",
        "//dump/analysis:stacks",
        "//dump/formats:csv_cell",
        "//dump/formats:encoding",
        "//dump/formats:lifetime_csv",
        "//dump/formats:memory_dump",
        "//dump/formats:output_file",
        "//dump/formats:perfetto",
        "//dump/formats:trace_csv",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:fit",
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
        ":analysis",
        ":command",
        ":replay_answer",
        ":text",
        "//allocator",
        "//allocator/base:byte_size",
        "//dump/analysis:explain_state",
        "//dump/formats:output_file",
        "//dump/model",
        "//dump/view:geometry",
        "//dump/view:page",
        "@abseil-cpp//absl/algorithm:container",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "replay_answer",
    srcs = ["replay_answer.cc"],
    hdrs = ["replay_answer.h"],
    deps = [
        ":analysis",
        ":text",
        "//allocator",
        "//allocator/base:byte_size",
        "//dump/analysis:explain_state",
        "//dump/model",
        "//dump/replay",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

# What a file says, in words.
cc_library(
    name = "analysis",
    srcs = [
        "analysis.cc",
        "analysis_text.cc",
        "history_text.cc",
        "holders_text.cc",
        "state_text.cc",
    ],
    hdrs = [
        "analysis.h",
        "analysis_text.h",
        "history_text.h",
        "holders_text.h",
        "state_text.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":text",
        "//allocator/base:byte_size",
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/analysis:explain_history",
        "//dump/analysis:explain_state",
        "//dump/analysis:holders",
        "//dump/analysis:label",
        "//dump/analysis:stacks",
        "//dump/model",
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
        "//dump/analysis:explain_history",
        "//dump/analysis:label",
        "//dump/formats:read",
        "//dump/model",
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
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
