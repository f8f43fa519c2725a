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
        "contest.h",
        "library.h",
        "player.h",
        "script.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//dump:users"],
    deps = [
        "//adapters/c:header",
        "//allocator:byte_size",
        "//dump:contents",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
