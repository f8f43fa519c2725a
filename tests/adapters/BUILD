load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_test(
    name = "adapters_test",
    size = "small",
    srcs = ["adapters_test.cc"],
    tags = ["sanitize"],
    deps = [
        "//adapters:create",
        "//adapters:dlpack",
        "//adapters:dump",
        "//adapters:pmr",
        "//adapters/c",
        "//adapters/c:wrapper",
        "//tests/tensor:fixtures",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "c_abi_test",
    size = "small",
    srcs = [
        "c_abi_test.cc",
        "//:libbfc.so.1",
    ],
    deps = [
        "//adapters/c:header",
        "//allocator/state:verdict",
        "//dump/formats:read",
        "//dump/formats:trace_csv",
        "//dump/replay",
        "@googletest//:gtest_main",
    ],
)

# buildifier: disable=native-sh-test
sh_test(
    name = "exports_test",
    size = "small",
    srcs = ["exports_test.sh"],
    args = [
        "$(rootpath //:libbfc.so.1)",
        "$(NM)",
    ],
    data = ["//:libbfc.so.1"],
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)

# buildifier: disable=native-sh-test
sh_test(
    name = "api_page_test",
    size = "small",
    srcs = ["//tests:check_page.sh"],
    args = [
        "$(rootpath //docs:api.md)",
        "$(rootpaths //examples/allocator:examples)",
    ],
    data = [
        "//docs:api.md",
        "//examples/allocator:examples",
    ],
)
