load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "create",
    srcs = ["create.cc"],
    hdrs = ["create.h"],
    implementation_deps = [
        "//dump/formats:memory_dump",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//allocator",
        "@abseil-cpp//absl/status:statusor",
    ],
)
