load("@rules_cc//cc:cc_binary.bzl", "cc_binary")

# The peers are not here: each needs its own install, so ./race builds them.
cc_binary(
    name = "race_worker",
    srcs = glob(["worker/*"]),
    visibility = ["//tests/bench:__pkg__"],
    deps = [
        "//adapters/c:header",
        "//dump/formats:read",
        "//dump/model",
        "//timing",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_binary(
    name = "allocator_benchmark",
    srcs = ["allocator_benchmark.cc"],
    deps = [
        "//adapters:create",
        "//allocator",
        "@google_benchmark//:benchmark_main",
    ],
)

filegroup(
    name = "all_traces",
    srcs = glob(["traces/*.csv.gz"]),
    visibility = ["//tests:__subpackages__"],
)

exports_files(
    ["traces/pt_resnet50_adam.csv.gz"],
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "libcuda.so.1",
    linkshared = True,
    deps = ["//adapters/hollow:device"],
)
