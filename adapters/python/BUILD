load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//:__pkg__"])

cc_library(
    name = "native",
    srcs = glob([
        "native/*.cc",
        "native/*.h",
    ]),
    deps = [
        "//adapters:create",
        "//adapters/c",
        "//allocator",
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
