"""Packs the Python package."""

load("@bfc_wheel//:name.bzl", "WHEEL_NAME")

def wheel(name, srcs):
    """tools/packaging/make_wheel.py says where in the package each of `srcs` goes."""
    packer = "//tools:packaging/make_wheel.py"
    native.genrule(
        name = name,
        srcs = ["pyproject.toml"] + srcs,
        outs = [WHEEL_NAME],
        cmd = "$(location @bfc_python//:python) -I $(location %s) $(STRIP) $@ $(SRCS)" % packer,
        toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
        tools = [packer, "@bfc_python//:python"],
    )
