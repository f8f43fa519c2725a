"""Compiles torch_glue.cc against the PyTorch in use, once, and keeps the result.

PyTorch's C++ interface changes with every release, so no prebuilt library could match it.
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
from pathlib import Path
from types import ModuleType

from bfc._native import LIBRARY_PATH, PACKAGE, Error, version

_SOURCE = PACKAGE / "torch_glue.cc"


def load_glue(torch: ModuleType) -> ctypes.CDLL:
    if torch.__version__ < "2.3":
        raise Error(f"PyTorch {torch.__version__} is too old: bfc needs 2.3 or later")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "bfc"
    glue = cache / f"torch-{torch.__version__}-{_fingerprint(torch)}.so"
    try:
        if not glue.exists():
            _build_once(torch, glue)
        return ctypes.CDLL(str(glue))
    except OSError as error:
        raise Error(
            f"cannot keep or load the PyTorch adapter in {cache}: {error}. Delete that "
            "directory, or set XDG_CACHE_HOME to one that you can write to."
        ) from error


def _fingerprint(torch: ModuleType) -> str:
    """Tells apart builds of one version, and is the same wherever one build is installed."""
    digest = hashlib.sha256(_SOURCE.read_bytes() + version())
    libraries = Path(torch.__path__[0]) / "lib"
    digest.update((libraries / "libc10.so").read_bytes())
    digest.update(str((libraries / "libtorch_cpu.so").stat().st_size).encode())
    return digest.hexdigest()[:16]


def _build_once(torch: ModuleType, glue: Path) -> None:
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
            _compile(torch, output)
            output.replace(glue)


def _compile(torch: ModuleType, output: Path) -> None:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    if shutil.which(compiler[0]) is None:
        raise Error(
            f"a C++ compiler is needed, once, to fit bfc to PyTorch {torch.__version__}, and "
            f"'{compiler[0]}' was not found. Install one (Debian or Ubuntu: apt-get install g++; "
            "conda: conda install cxx-compiler), or name yours in the CXX variable."
        )
    root = Path(torch.__path__[0])
    command = [
        *compiler,
        *("-std=c++20", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *("-I", str(PACKAGE / "include"), "-isystem", str(root / "include")),
        # conda keeps PyTorch's headers with those of its other packages.
        *("-isystem", str(Path(sys.base_prefix) / "include")),
        *(str(_SOURCE), "-o", str(output)),
        # No rpath: by the time the result is loaded, so are all three.
        *(str(LIBRARY_PATH), "-L", str(root / "lib"), "-lc10", "-ltorch_cpu"),
    ]
    print(f"bfc: compiling the adapter for PyTorch {torch.__version__}, once", file=sys.stderr)
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode != 0:
        raise Error(
            f"the adapter for PyTorch {torch.__version__} did not compile. It needs C++20; the "
            f"CXX variable picks the compiler.\n$ {shlex.join(command)}\n{result.stderr[:4000]}"
        )
