load("@protobuf//bazel:cc_proto_library.bzl", "cc_proto_library")
load("@protobuf//bazel:proto_library.bzl", "proto_library")

package(default_visibility = ["//visibility:public"])

proto_library(
    name = "memory_dump_proto",
    srcs = ["memory_dump.proto"],
)

cc_proto_library(
    name = "memory_dump_cc_proto",
    deps = [":memory_dump_proto"],
)

proto_library(
    name = "memory_log_proto",
    srcs = ["memory_log.proto"],
)

cc_proto_library(
    name = "memory_log_cc_proto",
    deps = [":memory_log_proto"],
)

proto_library(
    name = "xplane_proto",
    srcs = ["xplane.proto"],
    visibility = ["//visibility:private"],
)

cc_proto_library(
    name = "xplane_cc_proto",
    visibility = [
        "//dump/formats:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [":xplane_proto"],
)
