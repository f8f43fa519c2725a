"""What pip calls to build the package (PEP 517). It hands the work to ./bazelw."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


class UnsupportedOperation(Exception):
    """Tells a front end to build the wheel straight from the checkout."""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if sys.platform != "linux":
        sys.exit("bfc: it runs only on Linux")
    # pip isolates a build by this variable, which would hide conda's own modules from it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # pip deletes its clone, so no server or output tree may outlive the build. The cache does.
    with tempfile.TemporaryDirectory(prefix="bfc-build-") as scratch:
        command = ["./bazelw", "--batch", f"--output_base={scratch}", "build", "//:wheel"]
        command += ["--experimental_convenience_symlinks=ignore", "--show_progress_rate_limit=10"]
        if subprocess.call(command, env=environment) != 0:
            sys.exit("bfc: the build failed, for the reason above; see docs/install.md")
        (wheel,) = Path(scratch).glob("execroot/*/bazel-out/*/bin/*.whl")
        shutil.copyfile(wheel, Path(wheel_directory) / wheel.name)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("bfc has no source distribution: build a wheel from the checkout")
