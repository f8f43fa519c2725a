"""Usage: make_wheel.py STRIP WHEEL PYPROJECT FILE...

Packs the files as the package bfc. The same files give the same bytes.
"""

import base64
import hashlib
import re
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import tomllib

# A file's path in the build, its folder in the wheel, and its mode. The group is its name there.
PLACES = (
    (r"adapters/python/(?:bfc|glue)/(?!.*\.so\b)(.+)", "bfc/", 0o644),
    (r"adapters/python/([^/]+\.pth)", "", 0o644),
    (r"adapters/c/(bfc/.+)", "bfc/include/", 0o644),
    (r"third_party/(licenses/.+)", "bfc/", 0o644),
    (r"([^/]+\.so[.\d]*)", "bfc/lib/", 0o755),
    (r"(bfc)", "bfc/bin/", 0o755),
)

# The keys of [project], as core metadata spells them.
FIELDS = {
    "name": "Name",
    "version": "Version",
    "description": "Summary",
    "requires-python": "Requires-Python",
    "classifiers": "Classifier",
}


def place_of(file: str) -> tuple[str, int]:
    for pattern, folder, mode in PLACES:
        if match := re.search(f"(?:^|/){pattern}$", file):
            return folder + match[1], mode
    sys.exit(f"{file} has no place in the wheel: see PLACES in {__file__}")


def stripped(strip: str, program: str) -> bytes:
    """libstdc++ brings megabytes of debugging information. The symbols stay, for profilers."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "stripped")
        subprocess.run([strip, "--strip-debug", "-o", output, program], check=True)
        return output.read_bytes()


def dist_info(project: dict[str, Any], tag: str) -> dict[str, list[str]]:
    """The lines of each file."""
    scripts = [f"{name} = {entry}" for name, entry in project.pop("scripts").items()]
    metadata = [
        f"{FIELDS[key]}: {value}"
        for key, values in project.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return {
        "METADATA": ["Metadata-Version: 2.1", *metadata],
        "WHEEL": ["Wheel-Version: 1.0", "Generator: bfc", "Root-Is-Purelib: false", f"Tag: {tag}"],
        "entry_points.txt": ["[console_scripts]", *scripts],
    }


def main(strip: str, wheel: str, pyproject: str, *files: str) -> None:
    name, version, tag = Path(wheel).stem.split("-", 2)
    info = f"{name}-{version}.dist-info"
    record = []
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(path: str, contents: bytes, mode: int = 0o644) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, contents, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
            record.append(f"{path},sha256={digest.decode()},{len(contents)}")

        def add_lines(path: str, lines: list[str]) -> None:
            add(f"{info}/{path}", "".join(f"{line}\n" for line in lines).encode())

        for (path, mode), file in sorted((place_of(file), file) for file in files):
            add(path, stripped(strip, file) if mode & 0o100 else Path(file).read_bytes(), mode)
        project = tomllib.loads(Path(pyproject).read_text(encoding="utf-8"))["project"]
        for path, lines in dist_info(project, tag).items():
            add_lines(path, lines)
        add_lines("RECORD", [*record, f"{info}/RECORD,,"])


if __name__ == "__main__":
    main(*sys.argv[1:])
