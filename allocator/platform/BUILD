load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//allocator:__subpackages__",
    "//tensor:__pkg__",
    "//tests:__subpackages__",
])

cc_library(
    name = "host_limits",
    srcs = ["host_limits.cc"],
    hdrs = ["host_limits.h"],
    deps = [
        "@abseil-cpp//absl/algorithm:container",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "system",
    srcs = [
        "barrier.cc",
        "system.cc",
    ],
    hdrs = [
        "barrier.h",
        "memcheck.h",
        "system.h",
    ],
)

cc_library(
    name = "table_memory",
    srcs = ["table_memory.cc"],
    hdrs = ["table_memory.h"],
    implementation_deps = [":system"],
)

cc_library(
    name = "mutex",
    srcs = ["mutex.cc"],
    hdrs = ["mutex.h"],
    deps = ["@abseil-cpp//absl/base:core_headers"],
)

cc_library(
    name = "fork_guard",
    srcs = ["fork_guard.cc"],
    hdrs = [
        "fork_guard.h",
        "thread_exit.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":mutex",
        "@abseil-cpp//absl/base:core_headers",
    ],
)
