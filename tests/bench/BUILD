load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_binary(
    name = "libsmall_peer.so",
    testonly = True,
    srcs = ["small_peer.cc"],
    linkshared = True,
    deps = ["//adapters/c:header"],
)

cc_test(
    name = "bench_test",
    size = "small",
    srcs = ["bench_test.cc"],
    data = [
        ":libsmall_peer.so",
        "//:libbfc.so",
        "//benchmarks:race_worker",
    ],
    deps = [
        "//dump/model",
        "//tests/cli:run_bfc",
        "//timing",
        "@googletest//:gtest_main",
        "@nlohmann_json//:json",
    ],
)
