load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")

cc_library(
    name = "made_up_logs",
    testonly = True,
    srcs = [
        "dialects.cc",
        "savings.cc",
    ],
    hdrs = [
        "dialects.h",
        "savings.h",
    ],
    deps = [
        "//allocator/state",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_test(
    name = "logs_test",
    timeout = "long",  # Under AddressSanitizer it takes twenty times as long.
    srcs = [
        "log_test.cc",
        "property_test.cc",
        "read_text.h",
    ],
    data = ["//tests/data/logs"],
    tags = ["sanitize"],
    deps = [
        ":made_up_logs",
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/formats/logs",
        "//dump/formats/parts:check_state",
        "//dump/formats/parts:input",
        "//dump/model",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "causes_test",
    srcs = [
        "causes_test.cc",
        "read_text.h",
        "retelling_test.cc",
        "tracebacks_test.cc",
    ],
    data = [
        "//tests/data/logs",
        "//tests/data/messages",
    ],
    tags = ["sanitize"],
    deps = [
        "//allocator/state",
        "//allocator/state:verdict",
        "//dump/answer:explain",
        "//dump/formats:memory_dump",
        "//dump/formats:read",
        "//dump/formats/logs",
        "//dump/formats/parts:check_state",
        "//dump/formats/parts:input",
        "//dump/model",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)
