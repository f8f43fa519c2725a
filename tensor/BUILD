load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "trace_recorder",
    srcs = ["trace_recorder.cc"],
    hdrs = ["trace_recorder.h"],
    deps = [
        "//allocator",
        "//allocator/engine",
        "//dump/formats:trace_csv",
        "//dump/formats/parts:output_file",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

cc_library(
    name = "tensor",
    srcs = [
        "element_conversion.h",
        "element_type.cc",
        "layout.cc",
        "memory_descriptor.cc",
        "reorder.cc",
        "tensor_buffer.cc",
    ],
    hdrs = [
        "element_type.h",
        "layout.h",
        "memory_descriptor.h",
        "reorder.h",
        "tensor_buffer.h",
    ],
    deps = [
        "//allocator",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/hash",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

# The parts that need protobuf.
cc_library(
    name = "records",
    srcs = [
        "accounting.cc",
        "description.cc",
        "memory_log.cc",
    ],
    hdrs = [
        "accounting.h",
        "description.h",
        "memory_log.h",
    ],
    deps = [
        ":tensor",
        "//allocator",
        "//allocator/platform:fork_guard",
        "//allocator/platform:mutex",
        "//dump/formats/parts:output_file",
        "//dump/formats/parts:utf8",
        "//proto:memory_log_cc_proto",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
