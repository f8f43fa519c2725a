load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters:__subpackages__",
    "//benchmarks:__subpackages__",
    "//cli:__pkg__",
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
    srcs = [
        "holder_advice.cc",
        "holders.cc",
    ],
    hdrs = [
        "holder_advice.h",
        "holders.h",
    ],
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
    name = "explain_history",
    srcs = ["explain_history.cc"],
    hdrs = ["explain_history.h"],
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
    name = "explain_state",
    srcs = [
        "account.cc",
        "advice.cc",
        "advice.h",
        "blockers.cc",
        "diagnosis.cc",
        "diagnosis.h",
        "explain_state.cc",
        "headline.cc",
        "headline.h",
        "picture.cc",
        "remedies.cc",
        "remedies.h",
    ],
    hdrs = [
        "account.h",
        "blockers.h",
        "explain_state.h",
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
    name = "tried_advice",
    srcs = ["tried_advice.cc"],
    hdrs = ["tried_advice.h"],
    deps = [
        ":explain_state",
        ":outlook",
        "//allocator/base:byte_size",
        "//allocator/base:pytorch_conf",
        "//dump/model",
        "//dump/replay:fit",
        "//dump/replay:prepare",
        "@abseil-cpp//absl/strings",
    ],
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
