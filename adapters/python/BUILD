load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("//allocator/engine:copts.bzl", "FAST_PATH_COPTS")

package(default_visibility = ["//:__pkg__"])

cc_library(
    name = "tally",
    srcs = ["native/tally.cc"],
    hdrs = [
        "glue/torch_cuda/engine_calls.h",
        "native/tally.h",
    ],
    visibility = ["//tests/python:__pkg__"],
    deps = [
        "//adapters/c:header",
        "//allocator/threads",
    ],
)

cc_library(
    name = "native",
    srcs = glob(
        [
            "native/*.cc",
            "native/*.h",
        ],
        exclude = ["native/tally.*"],
    ),
    copts = FAST_PATH_COPTS,
    deps = [
        ":tally",
        "//adapters:create",
        "//adapters/c",
        "//allocator",
        "//allocator/engine",
        "//allocator/threads",
        "//dump/formats:memory_dump",
        "//tensor:trace_recorder",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
    alwayslink = True,
)

filegroup(
    name = "sources",
    srcs = glob(
        [
            "*.pth",
            "bfc/**",
            "glue/**/*.cc",
            "glue/**/*.h",
        ],
        exclude = ["**/__pycache__/**"],
    ),
)
