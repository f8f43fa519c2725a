load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

cc_binary(
    name = "pages_benchmark",
    srcs = ["pages_benchmark.cc"],
    deps = [
        "//allocator/backing",
        "//allocator/backing/host:host_backing",
        "@google_benchmark//:benchmark_main",
    ],
)

cc_binary(
    name = "resident",
    srcs = ["resident.cc"],
    deps = [
        "//allocator",
        "//dump/formats:read",
        "//dump/model",
        "//tests/backing:process",
    ],
)
