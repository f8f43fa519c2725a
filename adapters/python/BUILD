load("@rules_cc//cc:cc_library.bzl", "cc_library")

package(default_visibility = ["//:__pkg__"])

exports_files(["make_wheel.sh"])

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
    srcs = glob([
        "bfc/*.py",
        "glue/*.cc",
        "glue/**/*.h",
    ]) + ["bfc/py.typed"],
)
