"""Packs the Python package, with no need for Python."""

load("@local_config_platform//:constraints.bzl", "HOST_CONSTRAINTS")

# The package calls its library through ctypes, so any Python 3 will do.
_TAG = "py3-none-linux_" + [name.split(":")[1] for name in HOST_CONSTRAINTS if "cpu:" in name][0]

def wheel(name, srcs, version):
    packer = "//adapters/python:make_wheel.sh"
    zipper = "@zipper"
    native.genrule(
        name = name,
        srcs = srcs,
        outs = ["bfc-%s-%s.whl" % (version, _TAG)],
        cmd = "$(location %s) $(location %s) $@ $(SRCS)" % (packer, zipper),
        tools = [packer, zipper],
    )
