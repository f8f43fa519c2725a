load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//tests/cli:__pkg__"])

cc_library(
    name = "main",
    srcs = ["main.cc"],
    # The parser's templates are slow to optimise, and run once.
    copts = ["-O0"],
    visibility = ["//:__pkg__"],
    deps = [
        ":command",
        ":text",
        "//allocator:byte_size",
        "//allocator:version",
        "@abseil-cpp//absl/strings",
        "@cli11",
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
        "//dump:contents",
        "//dump:explain_history",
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
