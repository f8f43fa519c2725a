load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "byte_size",
    srcs = ["byte_size.cc"],
    hdrs = ["byte_size.h"],
    visibility = ["//:__subpackages__"],
    deps = [
        "@abseil-cpp//absl/numeric:int128",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "version",
    hdrs = ["version.h"],
    visibility = ["//:__subpackages__"],
)

cc_library(
    name = "pytorch_conf",
    srcs = ["pytorch_conf.cc"],
    hdrs = [
        "pytorch_conf.h",
        "pytorch_settings.h",
    ],
    visibility = ["//:__subpackages__"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
