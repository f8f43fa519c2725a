load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("//adapters/python:wheel.bzl", "wheel")
load("//tools:symlink.bzl", "symlink")

# A test checks the output that it quotes.
exports_files(
    ["README.md"],
    visibility = ["//tests:__subpackages__"],
)

cc_binary(
    name = "bfc",
    visibility = ["//visibility:public"],
    deps = ["//cli:main"],
)

cc_binary(
    name = "libbfc.so.1",
    additional_linker_inputs = ["//adapters/c:exports.lds"],
    linkopts = [
        "-Wl,-soname,libbfc.so.1",
        "-Wl,--version-script=$(location //adapters/c:exports.lds)",
        "-Wl,-z,defs",
        # Threads call into the library as they end, so it must outlast dlclose.
        "-Wl,-z,nodelete",
        # Exceptions cross into and out of it, which aborts unless the process has one unwinder.
        "-lgcc_s",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "//adapters/c",
        "//adapters/python:native",
    ],
)

symlink(
    name = "libbfc.so",
    target = ":libbfc.so.1",
    visibility = ["//visibility:public"],
)

wheel(
    name = "wheel",
    srcs = [
        ":bfc",
        ":libbfc.so",
        "//adapters/c:bfc/bfc.h",
        "//adapters/c:bfc/torch_cuda.h",
        "//adapters/hollow:libbfc_hollow.so",
        "//adapters/hollow:libbfc_redirect.so",
        "//adapters/python:sources",
        "//third_party:licenses",
    ],
)
