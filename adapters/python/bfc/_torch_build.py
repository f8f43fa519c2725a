"""How the glue is compiled against the PyTorch in use."""

import ctypes
from pathlib import Path
from types import ModuleType

from bfc import _cuda_headers, _glue_build
from bfc._native import PACKAGE, Error


def load_glue(torch: ModuleType) -> ctypes.CDLL:
    """The CPU allocator, and the names of operators."""
    if torch.__version__ < "2.3":
        raise Error(f"PyTorch {torch.__version__} is too old: bfc needs 2.3 or later")
    return _load(torch, "torch_glue.cc", ["-ltorch_cpu"])


def load_cuda_glue(torch: ModuleType) -> ctypes.CDLL:
    headers = _cuda_headers.directories()
    lacking = headers == [_cuda_headers.OWN_DECLARATIONS]
    # CUDA's runtime comes in with c10_cuda.
    flags = [*_glue_build.include_flags(*headers), "-lc10_cuda"]
    advice = _cuda_headers.how_to_install(torch.version.cuda) if lacking else ""
    return _load(torch, "torch_cuda_glue.cc", flags, advice)


def _load(torch: ModuleType, source: str, flags: list[str], advice: str = "") -> ctypes.CDLL:
    root = Path(torch.__path__[0])
    size = (root / "lib/libtorch_cpu.so").stat().st_size
    recipe = _glue_build.Recipe(
        framework="PyTorch",
        version=torch.__version__,
        source=PACKAGE / source,
        flags=[
            *("-O2", "-fno-plt"),  # Every tensor passes through it.
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *_glue_build.include_flags(root / "include"),
            *("-L", str(root / "lib"), "-lc10", *flags),
        ],
        build_id=(root / "lib/libc10.so").read_bytes() + str(size).encode(),
        advice=advice,
    )
    return _glue_build.load(recipe)
