"""Calls the native `bfc` program."""

import subprocess

from bfc._native import PACKAGE, Error


def run(*arguments: str, data: bytes = b"") -> str:
    """Returns its standard output. `data` is the file named "-"."""
    done = subprocess.run([PACKAGE / "bin" / "bfc", *arguments], input=data, capture_output=True)
    if done.returncode != 0 or (done.stderr and not done.stdout):
        complaint = done.stderr.decode(errors="replace").strip().removeprefix("bfc: ")
        raise Error(complaint or f"bfc {arguments[0]} ended with status {done.returncode}")
    return done.stdout.decode(errors="replace")
