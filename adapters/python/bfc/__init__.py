"""A best-fit-with-coalescing allocator for PyTorch's and TensorFlow's tensors and NumPy's arrays.

No such library is imported until its `install` is called, such as `bfc.torch.install`.
`watch` and `explain` tell why a job ran out of memory, whichever allocator it has.
"""

import importlib
from typing import TYPE_CHECKING

from bfc import _native
from bfc import numpy as numpy
from bfc import tensorflow as tensorflow
from bfc import torch as torch
from bfc._allocator import Allocator, Recording
from bfc._native import Error, Stats

if TYPE_CHECKING:
    from bfc._answer import Answer
    from bfc._explain import explain
    from bfc._job import current
    from bfc._watch import Watch, watch
else:

    def __getattr__(name: str) -> object:
        """Importing these at once would slow the start of every `bfc` command."""
        homes = {"Answer": "_answer", "explain": "_explain", "current": "_job"}
        homes |= {"Watch": "_watch", "watch": "_watch"}
        if name not in homes:
            raise AttributeError(f"module 'bfc' has no attribute {name!r}")
        return getattr(importlib.import_module(f"bfc.{homes[name]}"), name)


# Without the three modules, which a star import would put in place of the real ones.
__all__ = [
    "Allocator",
    "Answer",
    "Error",
    "Recording",
    "Stats",
    "Watch",
    "current",
    "explain",
    "watch",
]
__version__: str = _native.version().decode()
