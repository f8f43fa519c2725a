load("@rules_cc//cc:cc_library.bzl", "cc_library")

# Only the command carries the page's assets.
package(default_visibility = [
    "//cli:__pkg__",
    "//tests/view:__pkg__",
])

genrule(
    name = "bundle",
    srcs = glob(["web/**"]) + [
        "@web//:libraries",
        "@web//:licences",
    ],
    outs = ["assets.cc"],
    cmd = "$(location bundle.sh) $(location @web//:esbuild) " +
          "$$(dirname $(location web/main.ts)) $(locations @web//:licences) >$@",
    tools = [
        "bundle.sh",
        "@web//:esbuild",
    ],
    visibility = ["//visibility:private"],
)

cc_library(
    name = "geometry",
    srcs = [
        "logged_backing.cc",
        "logged_backing.h",
        "pool_log.cc",
        "range_log.cc",
        "range_log.h",
        "run.cc",
        "state_map.cc",
    ],
    hdrs = [
        "extent.h",
        "pool_log.h",
        "run.h",
        "state_map.h",
    ],
    deps = [
        "//allocator",
        "//allocator/backing",
        "//allocator/state",
        "//dump/model",
        "//dump/replay",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_library(
    name = "page",
    srcs = [
        "assets.cc",
        "assets.h",
        "owners.h",
        "page.cc",
        "payload.cc",
    ],
    hdrs = [
        "page.h",
        "payload.h",
    ],
    deps = [
        ":geometry",
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/analysis:holders",
        "//dump/analysis:stacks",
        "//dump/answer",
        "//dump/answer:json",
        "//dump/model",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
        "@zlib",
    ],
)
