load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//cli:__pkg__",
    "//dump/view:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "words",
    srcs = ["words.cc"],
    hdrs = ["words.h"],
    deps = [
        "//allocator/base:byte_size",
        "//dump/analysis:outlook",
        "//dump/model",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "explain",
    srcs = [
        "advice.cc",
        "advice.h",
        "cause.cc",
        "cause.h",
        "evidence.cc",
        "evidence.h",
        "explain.cc",
        "facts.cc",
        "history_evidence.cc",
        "job_remedies.cc",
        "message_advice.cc",
        "remedies.cc",
        "scene.cc",
        "trials.cc",
    ],
    hdrs = [
        "explain.h",
        "facts.h",
        "trials.h",
    ],
    deps = [
        ":words",
        "//allocator",
        "//allocator/base:byte_size",
        "//allocator/base:pytorch_conf",
        "//allocator/state",
        "//allocator/state:platform",
        "//allocator/state:verdict",
        "//dump/analysis:batch",
        "//dump/analysis:history_figures",
        "//dump/analysis:holders",
        "//dump/analysis:outlook",
        "//dump/analysis:pool",
        "//dump/analysis:stacks",
        "//dump/model",
        "//dump/model:tags",
        "//dump/replay",
        "//dump/replay:fit",
        "//dump/replay:prepare",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@re2",
    ],
)

cc_library(
    name = "answer",
    srcs = [
        "answer.cc",
        "fit_answer.cc",
        "replay_answer.cc",
    ],
    hdrs = [
        "answer.h",
        "fit_answer.h",
        "replay_answer.h",
    ],
    deps = [
        ":explain",
        ":words",
        "//dump/analysis:batch",
        "//dump/analysis:label",
        "//dump/formats:read",
        "//dump/model",
        "//dump/replay",
        "//dump/replay:fit",
        "//dump/replay:prepare",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    deps = [
        ":answer",
        "//dump/analysis:outlook",
        "@nlohmann_json//:json",
    ],
)
