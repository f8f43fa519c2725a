load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "timing",
    srcs = [
        "contest.cc",
        "library.cc",
        "player.cc",
        "script.cc",
        "system_malloc.cc",
    ],
    hdrs = [
        "callers.h",
        "contest.h",
        "library.h",
        "player.h",
        "script.h",
    ],
    linkopts = ["-ldl"],
    visibility = [
        "//benchmarks:__subpackages__",
        "//cli:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//adapters/c:header",
        "//allocator/base:byte_size",
        "//dump/model",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
