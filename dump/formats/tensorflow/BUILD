load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//dump/formats:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "step_stats",
    srcs = ["step_stats.cc"],
    hdrs = ["step_stats.h"],
    deps = [
        "//dump/formats/parts:history_builder",
        "//dump/formats/parts:per_allocator",
        "//dump/model",
        "//proto:memory_log_cc_proto",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "xplane",
    srcs = ["xplane.cc"],
    hdrs = ["xplane.h"],
    deps = [
        "//allocator/base:byte_size",
        "//dump/formats/parts:history_builder",
        "//dump/formats/parts:name_table",
        "//dump/formats/parts:per_allocator",
        "//dump/model",
        "//proto:xplane_cc_proto",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/numeric:int128",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
