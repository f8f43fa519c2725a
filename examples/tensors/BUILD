load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

package(default_visibility = ["//tests:__subpackages__"])

EXAMPLES = {
    "allocation_description": [
        "//proto:memory_log_cc_proto",
        "//tensor:records",
    ],
    "allocator_memory_used": [
        "//proto:memory_log_cc_proto",
        "//tensor",
        "//tensor:records",
    ],
    "descriptor": ["//tensor"],
    "mem_chunk": [
        "//adapters:dump",
        "//proto:memory_dump_cc_proto",
    ],
    "memory_log": ["//tensor:records"],
    "trace_recorder": ["//tensor:trace_recorder"],
}

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        deps = deps + [
            "//adapters:create",
            "//allocator",
        ],
    )
    for name, deps in EXAMPLES.items()
]

filegroup(
    name = "programs",
    srcs = EXAMPLES.keys(),
)

filegroup(
    name = "sources",
    srcs = glob(["*.cc"]),
)
