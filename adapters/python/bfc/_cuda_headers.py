"""Finds CUDA's headers, which PyTorch's own include."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from bfc._glue_build import conda_environments
from bfc._native import PACKAGE

# pip and conda keep the second in a package of its own.
_NEEDED = ("cuda_runtime_api.h", "crt/host_defines.h", "cuda.h")
OWN_DECLARATIONS = PACKAGE / "cuda_declarations"


def directories() -> list[Path]:
    """Those of the first installation that is whole, else bfc's own declarations."""
    for installation in _installations():
        found = [next((d for d in installation if (d / name).exists()), None) for name in _NEEDED]
        if all(found):
            return list(dict.fromkeys(filter(None, found)))
    return [OWN_DECLARATIONS]


def how_to_install(cuda_version: str) -> str:
    major = cuda_version.partition(".")[0]
    pip = (
        f"nvidia-cuda-runtime-cu{major} nvidia-cuda-nvcc-cu{major}"
        if int(major) < 13
        else f"'nvidia-cuda-runtime=={major}.*' 'nvidia-cuda-crt=={major}.*'"
    )
    return (
        f"CUDA's headers ({', '.join(_NEEDED)}) were not found, and this PyTorch may need them. "
        f"Install them (pip install {pip}; or conda install cuda-cudart-dev cuda-crt "
        f"cuda-version={cuda_version}), or set CUDA_HOME to a toolkit. "
    )


def _installations() -> Iterator[list[Path]]:
    """Those that came with PyTorch are first, as they are of its release of CUDA."""
    yield [found for path in sys.path for found in sorted(Path(path).glob("nvidia/*/include"))]
    named = (os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH"))
    toolkits = map(Path, (*filter(None, named), "/usr/local/cuda", "/usr"))
    for root in (*conda_environments(), *toolkits):
        yield [*sorted(root.glob("targets/*/include")), root / "include"]
