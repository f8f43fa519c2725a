load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "create",
    hdrs = ["create.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//allocator",
        "@abseil-cpp//absl/status:statusor",
    ],
)
