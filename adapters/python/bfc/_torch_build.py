"""How torch_glue.cc is compiled against the PyTorch in use."""

import ctypes
from pathlib import Path
from types import ModuleType

from bfc import _glue_build
from bfc._native import PACKAGE, Error


def load_glue(torch: ModuleType) -> ctypes.CDLL:
    if torch.__version__ < "2.3":
        raise Error(f"PyTorch {torch.__version__} is too old: bfc needs 2.3 or later")
    root = Path(torch.__path__[0])
    size = (root / "lib/libtorch_cpu.so").stat().st_size
    recipe = _glue_build.Recipe(
        framework="PyTorch",
        version=torch.__version__,
        source=PACKAGE / "torch_glue.cc",
        flags=[
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *("-isystem", str(root / "include")),
            *("-L", str(root / "lib"), "-lc10", "-ltorch_cpu"),
        ],
        build_id=(root / "lib/libc10.so").read_bytes() + str(size).encode(),
    )
    return _glue_build.load(recipe)
