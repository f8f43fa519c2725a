load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

# ./run installs what these need.
test_suite(
    name = "runtimes",
    tags = ["manual"],
    tests = [
        ":onednn_test",
        ":onnxruntime_example_test",
        ":onnxruntime_test",
        ":tensorflow_test",
    ],
)

cc_test(
    name = "onednn_test",
    size = "small",
    srcs = ["onednn_test.cc"],
    tags = ["manual"],
    deps = [
        "//tensor",
        "//tests/tensor:fixtures",
        "@googletest//:gtest_main",
        "@runtimes//:onednn",
    ],
)

cc_test(
    name = "onnxruntime_test",
    size = "small",
    srcs = [
        "onnxruntime_test.cc",
        "//:libbfc.so.1",
    ],
    tags = ["manual"],
    deps = [
        "//adapters/c:wrapper",
        "//examples/runtimes:small_model",
        "@googletest//:gtest_main",
    ],
)

# buildifier: disable=native-sh-test
sh_test(
    name = "onnxruntime_example_test",
    size = "small",
    srcs = ["//examples/runtimes:onnxruntime"],
    tags = ["manual"],
)

cc_binary(
    name = "libdlpack_producer.so",
    srcs = ["dlpack_producer.cc"],
    linkopts = ["-Wl,--exclude-libs,ALL"],
    linkshared = True,
    tags = ["manual"],
    deps = [
        "//adapters:create",
        "//adapters:dlpack",
        "//tensor",
    ],
)

# buildifier: disable=native-sh-test
sh_test(
    name = "tensorflow_test",
    size = "small",
    srcs = ["tensorflow_python.sh"],
    args = ["$(rootpath tensorflow_test.py)"],
    data = [
        "tensorflow_test.py",
        ":libdlpack_producer.so",
        "//examples/tensors:memory_log",
    ],
    env_inherit = ["BFC_DEPS"],
    tags = ["manual"],
)
