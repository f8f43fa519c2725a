load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "logs",
    srcs = [
        "arenas.cc",
        "arenas.h",
        "dump.cc",
        "dump.h",
        "histories.cc",
        "histories.h",
        "log.cc",
        "order.cc",
        "order.h",
        "reports.cc",
        "reports.h",
        "writers.cc",
        "writers.h",
    ],
    hdrs = ["log.h"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//dump/formats:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":scanner",
        "//allocator/state",
        "//dump/formats:history_builder",
        "//dump/formats:input",
        "//dump/formats:limits",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

# From lines to records.
cc_library(
    name = "scanner",
    srcs = [
        "cursor.cc",
        "cursor.h",
        "dump_shapes.cc",
        "event_shapes.cc",
        "layout.cc",
        "message_shapes.cc",
        "passage.cc",
        "plain_lines.cc",
        "prefix.cc",
        "prefix.h",
        "scanner.cc",
        "shapes.h",
    ],
    hdrs = [
        "layout.h",
        "passage.h",
        "plain_lines.h",
        "records.h",
        "scanner.h",
    ],
    deps = [
        "//allocator/state",
        "//dump/formats:limits",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@re2",
    ],
)
