load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "fixtures",
    testonly = True,
    hdrs = ["fixtures.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//adapters:create",
        "//tensor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_test(
    name = "descriptor_test",
    size = "small",
    srcs = [
        "descriptor_test.cc",
        "reorder_test.cc",
    ],
    tags = ["sanitize"],
    deps = [
        ":fixtures",
        "//tensor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "records_test",
    size = "small",
    srcs = [
        "accounting_test.cc",
        "event_files_test.cc",
    ],
    tags = [
        "sanitize",
        "threads",
    ],
    deps = [
        ":fixtures",
        "//allocator",
        "//dump/formats:read",
        "//proto:memory_log_cc_proto",
        "//tensor:records",
        "//tensor:trace_recorder",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

PAGES = {
    "runtimes": [
        "//examples/runtimes:dlpack",
        "//examples/runtimes:pmr",
        "//examples/runtimes:sources",
    ],
    "tensors": [
        "//examples/tensors:programs",
        "//examples/tensors:sources",
    ],
}

[
    # buildifier: disable=native-sh-test
    sh_test(
        name = page + "_page_test",
        size = "small",
        srcs = ["//tests:check_page.sh"],
        args = ["docs/%s.md" % page] + ["$(rootpaths %s)" % files for files in examples],
        data = examples + ["//docs:%s.md" % page],
    )
    for page, examples in PAGES.items()
]
