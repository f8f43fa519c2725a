load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//dump/formats:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "pickle",
    srcs = ["pickle.cc"],
    hdrs = ["pickle.h"],
    deps = [
        "//dump/formats/parts:input",
        "//dump/formats/parts:limits",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "snapshot",
    srcs = [
        "device_history.cc",
        "device_history.h",
        "device_pool.cc",
        "device_pool.h",
        "device_record.h",
        "device_state.cc",
        "device_state.h",
        "frame_namer.cc",
        "frame_namer.h",
        "snapshot.cc",
    ],
    hdrs = ["snapshot.h"],
    deps = [
        ":pickle",
        ":step_clock",
        "//allocator/base:pytorch_conf",
        "//allocator/state",
        "//dump/formats/parts:check_state",
        "//dump/formats/parts:history_builder",
        "//dump/formats/parts:input",
        "//dump/formats/parts:limits",
        "//dump/formats/parts:name_table",
        "//dump/formats/parts:stack_table",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "profile",
    srcs = [
        "chrome_trace.cc",
        "chrome_trace.h",
        "profile.cc",
    ],
    hdrs = ["profile.h"],
    deps = [
        ":step_clock",
        "//allocator/base:byte_size",
        "//dump/formats/parts:history_builder",
        "//dump/formats/parts:input",
        "//dump/formats/parts:limits",
        "//dump/formats/parts:name_table",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@nlohmann_json//:json",
    ],
)

cc_library(
    name = "step_clock",
    hdrs = ["step_clock.h"],
    deps = ["@abseil-cpp//absl/strings"],
)
