load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

package(default_visibility = ["//tests:__subpackages__"])

cc_binary(
    name = "allocate_cpp",
    srcs = ["allocate_cpp.cc"],
    deps = [
        "//adapters:create",
        "//allocator",
    ],
)

cc_binary(
    name = "allocate_c",
    srcs = [
        "allocate_c.c",
        "//:libbfc.so.1",
    ],
    deps = ["//adapters/c:header"],
)

cc_binary(
    name = "runtime_c",
    srcs = [
        "runtime_c.c",
        "//:libbfc.so.1",
    ],
    deps = ["//adapters/c:header"],
)

filegroup(
    name = "examples",
    srcs = [
        "allocate_c.c",
        "allocate_cpp.cc",
        "runtime_c.c",
        ":allocate_c",
        ":allocate_cpp",
        ":runtime_c",
    ],
)
