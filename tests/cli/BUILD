load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "run_bfc",
    testonly = True,
    srcs = ["run_bfc.cc"],
    hdrs = ["run_bfc.h"],
    data = ["//:bfc"],
    visibility = ["//tests:__subpackages__"],
    deps = ["@abseil-cpp//absl/strings"],
)

cc_test(
    name = "commands_test",
    size = "small",
    srcs = ["commands_test.cc"],
    data = [
        "//examples:tf_keras_transformer_varlen.csv.gz",
        "//tests/data/formats",
    ],
    deps = [
        ":run_bfc",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
        "@nlohmann_json//:json",
    ],
)

cc_test(
    name = "diff_convert_test",
    size = "small",
    srcs = ["diff_convert_test.cc"],
    data = [
        "//docs:out-of-memory.md",
        "//examples/logs",
        "//tests/data/formats",
        "//tests/data/logs",
    ],
    deps = [
        ":run_bfc",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
        "@nlohmann_json//:json",
    ],
)

cc_test(
    name = "holders_test",
    size = "small",
    srcs = ["holders_test.cc"],
    data = [
        "//:README.md",
        "//docs:holders.md",
        "//examples:llama_oom.pickle.gz",
        "//tests/data/kinds",
    ],
    deps = [
        ":run_bfc",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
        "@nlohmann_json//:json",
    ],
)

cc_test(
    name = "one_answer_test",
    size = "medium",
    srcs = ["one_answer_test.cc"],
    data = [
        "//examples:llama_oom.pickle.gz",
        "//examples:tf_keras_transformer_varlen.csv.gz",
        "//examples/logs",
        "//tests/data/formats",
        "//tests/data/jobs",
        "//tests/data/kinds",
        "//tests/data/logs",
        "//tests/data/messages",
        "//tests/data/pytorch",
    ],
    deps = [
        ":run_bfc",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
        "@nlohmann_json//:json",
        "@zlib",
    ],
)
