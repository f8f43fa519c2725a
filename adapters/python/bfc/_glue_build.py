"""Compiles an adapter against the framework in use, once, and keeps the result.

A framework's C++ interface changes with every release, so no prebuilt library could match it.
torch.utils.cpp_extension is not used: it needs ninja and setuptools, and a process that is
killed while it builds leaves a lock file on which all later ones hang.
"""

import contextlib
import ctypes
import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bfc._native import LIBRARY_PATH, PACKAGE, Error, version

# Adapters for every user of this installation, such as those that root made in an image. Beside
# the package, since a folder that pip left inside it could still be imported after an uninstall.
SHARED = PACKAGE.with_name("bfc.adapters")


@dataclass(frozen=True)
class Recipe:
    framework: str  # As messages spell it.
    version: str
    source: Path
    # They follow the source and bfc's library. No rpath is needed for what is loaded already.
    flags: Sequence[str]
    # Tells apart builds of one version, and is the same wherever one build is installed.
    build_id: bytes
    advice: str = ""  # The likely cause, should it not compile.


def load(recipe: Recipe) -> ctypes.CDLL:
    name = f"{recipe.source.stem}-{recipe.version}-{_fingerprint(recipe)}.so"
    chosen_cache = os.environ.get("XDG_CACHE_HOME")
    cache = Path(chosen_cache or os.path.expanduser("~/.cache")).absolute() / "bfc"
    glue = SHARED / name if os.access(SHARED / name, os.R_OK) else cache / name
    try:
        if not glue.exists():
            _build_once(recipe, glue)
        library = ctypes.CDLL(str(glue))
    except OSError as error:
        raise Error(
            f"cannot keep or load the {recipe.framework} adapter in {glue.parent}: {error}. Delete "
            "that directory, or set XDG_CACHE_HOME to one that you can write to."
        ) from error
    if glue.parent != SHARED and not chosen_cache:
        _share(glue)
    return library


def include_flags(*directories: Path) -> list[str]:
    """libstdc++ reaches the C library's headers by #include_next, so theirs must stay behind it."""
    return [
        f"{'-idirafter' if (directory / 'stdlib.h').exists() else '-isystem'}{directory}"
        for directory in directories
    ]


def conda_environments() -> list[Path]:
    """Those that modules are imported from, whichever Python this is."""
    folders = dict.fromkeys(up for path in sys.path if path for up in Path(path).parents[:3])
    return [folder for folder in folders if os.path.isdir(folder / "conda-meta")]


def _share(glue: Path) -> None:
    """Only those who may write to the installation can; for the others their cache serves."""
    with contextlib.suppress(OSError):
        SHARED.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=SHARED) as scratch:
            os.replace(shutil.copy(glue, scratch), SHARED / glue.name)


def _fingerprint(recipe: Recipe) -> str:
    digest = hashlib.sha256(version() + recipe.build_id)
    for source in (recipe.source, *sorted(PACKAGE.rglob("*.h"))):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _build_once(recipe: Recipe, glue: Path) -> None:
    """Of several ranks that start together, one compiles while the others wait."""
    glue.parent.mkdir(parents=True, exist_ok=True)
    with glue.with_suffix(".lock").open("w") as lock:
        # Some cluster file systems have no locks. The rename below is safe without one.
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        if glue.exists():
            return
        with tempfile.TemporaryDirectory(dir=glue.parent) as scratch:
            output = Path(scratch) / glue.name
            _compile(recipe, output)
            output.replace(glue)


def _compile(recipe: Recipe, output: Path) -> None:
    framework = f"{recipe.framework} {recipe.version}"
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if shutil.which(compiler[0]) is None:
        raise Error(
            f"a C++ compiler is needed, once, to fit bfc to {framework}, and "
            f"'{compiler[0]}' was not found. Install one (Debian or Ubuntu: apt-get install g++; "
            "conda: conda install cxx-compiler), or name yours in the CXX variable."
        )
    command = [
        *compiler,
        *("-std=c++20", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"),
        *("-I", str(PACKAGE / "include"), str(recipe.source), "-o", str(output)),
        str(LIBRARY_PATH),
        *recipe.flags,
        # conda keeps a framework's headers, or those it includes, with its other packages'.
        *include_flags(*(root / "include" for root in conda_environments())),
    ]
    print(f"bfc: compiling the adapter for {framework}, once", file=sys.stderr)
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise Error(
            f"the adapter for {framework} did not compile. {recipe.advice}It needs C++20; the "
            f"CXX variable picks the compiler.\n$ {shlex.join(command)}\n{result.stderr[:4000]}"
        )
