"""Usage: check_wheel.py READELF WHEEL

Fails if a program in the wheel needs more of a system than the wheel's tag promises.
"""

import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

MACHINES = {"x86_64": "X86-64", "aarch64": "AArch64"}
# Stricter than the tag, which allows an old libstdc++ too: all else is linked statically.
SYSTEM = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.so\.\d|ld-linux-.*")
NEWEST_LIBGCC = 7


def faults_of(report: str, wheel: str, packed: set[str]) -> Iterator[str]:
    """`report` is readelf's, and `packed` the libraries that the wheel itself has."""
    ((major, minor, cpu),) = re.findall(r"manylinux_(\d+)_(\d+)_(\w+)\.whl", wheel)
    if not re.search(f"Machine:.*{MACHINES[cpu]}", report):
        yield f"is not for {cpu}"
    for library in re.findall(r"\(NEEDED\).*\[(.+)\]", report):
        if library not in packed and not SYSTEM.fullmatch(library):
            yield f"needs {library}"
    for paths in re.findall(r"\(R(?:UN)?PATH\).*\[(.+)\]", report):
        yield from (f"looks in {path}" for path in paths.split(":") if "$ORIGIN" not in path)
    for version in re.findall(r"Name: GCC_(\d+)", report):
        if int(version) > NEWEST_LIBGCC:
            yield f"needs the libgcc of GCC {version}"
    for version in re.findall(r"Name: GLIBC_(\S+)", report.partition("Version needs")[2]):
        numbers = re.findall(r"\d+", version)
        if not numbers or tuple(map(int, numbers)) > (int(major), int(minor)):
            yield f"needs GLIBC_{version}"


def main(readelf: str, wheel: str) -> int:
    reports = {}
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as scratch:
        for name in archive.namelist():
            if archive.read(name).startswith(b"\x7fELF"):
                command = [readelf, "-hdVW", archive.extract(name, scratch)]
                reports[name] = subprocess.check_output(command, text=True, env={"LC_ALL": "C"})
    packed = set(re.findall(r"\(SONAME\).*\[(.+)\]", "".join(reports.values())))
    faults = [
        f"{name} {fault}"
        for name, report in reports.items()
        for fault in faults_of(report, Path(wheel).name, packed)
    ]
    print("\n".join(faults) or f"{len(reports)} programs keep to the tag")
    return 1 if faults or not reports else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
