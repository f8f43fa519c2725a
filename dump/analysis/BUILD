load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters:__subpackages__",
    "//benchmarks:__subpackages__",
    "//cli:__pkg__",
    "//dump/answer:__pkg__",
    "//dump/view:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "stacks",
    srcs = [
        "modules.cc",
        "roles.cc",
        "stack_names.cc",
    ],
    hdrs = [
        "modules.h",
        "roles.h",
        "stack_names.h",
    ],
    deps = [
        "//allocator/state",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "label",
    srcs = [
        "kinds.cc",
        "kinds.h",
        "label.cc",
        "leaks.cc",
        "step_structure.cc",
    ],
    hdrs = [
        "label.h",
        "leaks.h",
        "step_structure.h",
    ],
    deps = [
        ":stacks",
        "//allocator/state",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
    ],
)

cc_library(
    name = "holders",
    srcs = ["holders.cc"],
    hdrs = ["holders.h"],
    deps = [
        ":stacks",
        "//allocator/base:byte_size",
        "//allocator/state",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "history_figures",
    srcs = ["history_figures.cc"],
    hdrs = ["history_figures.h"],
    deps = [
        ":holders",
        ":label",
        "//allocator/base:byte_size",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "pool",
    srcs = [
        "account.cc",
        "blockers.cc",
        "picture.cc",
    ],
    hdrs = [
        "account.h",
        "blockers.h",
        "picture.h",
    ],
    deps = [
        ":holders",
        "//allocator/base:byte_size",
        "//allocator/state",
        "//allocator/state:platform",
        "//allocator/state:verdict",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "diff",
    srcs = ["diff.cc"],
    hdrs = ["diff.h"],
    deps = [
        "//allocator/state",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
)

cc_library(
    name = "outlook",
    srcs = ["outlook.cc"],
    hdrs = ["outlook.h"],
    deps = ["//dump/model"],
)

cc_library(
    name = "batch",
    srcs = ["batch.cc"],
    hdrs = ["batch.h"],
    deps = [
        ":holders",
        ":label",
        ":stacks",
        "//allocator",
        "//allocator/base:byte_size",
        "//allocator/state",
        "//dump/model",
        "//dump/replay",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
