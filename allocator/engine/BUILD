load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = [
    "//adapters/c:__pkg__",
    "//allocator:__pkg__",
    "//tests/allocator:__pkg__",
])

cc_library(
    name = "threads",
    srcs = [
        "biased_lock.cc",
        "fork_guard.cc",
        "thread_state.cc",
    ],
    hdrs = [
        "biased_lock.h",
        "fork_guard.h",
        "thread_state.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        "//allocator/core",
        "@abseil-cpp//absl/base:no_destructor",
    ],
)

cc_library(
    name = "engine",
    srcs = [
        "engine.cc",
        "engine_allocate.cc",
        "grower.cc",
        "misuse.cc",
        "page_grower.cc",
        "pending_frees.cc",
        "region_grower.cc",
        "shard.cc",
        "shard_set.cc",
        "snapshot.cc",
        "supply.cc",
    ],
    hdrs = [
        "engine.h",
        "fast_path.h",
        "grower.h",
        "misuse.h",
        "pending_frees.h",
        "poison.h",
        "shard.h",
        "shard_set.h",
        "snapshot.h",
        "supply.h",
    ],
    deps = [
        ":threads",
        "//allocator:vocabulary",
        "//allocator/backing",
        "//allocator/base:byte_size",
        "//allocator/core",
        "//allocator/state",
        "//allocator/state:verdict",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)
