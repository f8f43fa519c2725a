load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

cc_binary(
    name = "tensor",
    srcs = ["tensor_benchmark.cc"],
    deps = [
        "//adapters:create",
        "//tensor",
        "//tensor:records",
        "//tensor:trace_recorder",
        "@google_benchmark//:benchmark_main",
    ],
)
