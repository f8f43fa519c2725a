"""A best-fit-with-coalescing allocator for PyTorch tensors and NumPy arrays.

Neither library is imported until `bfc.torch.install` or `bfc.numpy.install` is called.
"""

from bfc import _native
from bfc import numpy as numpy
from bfc import torch as torch
from bfc._allocator import Allocator, Recording
from bfc._job import current
from bfc._native import Error, Stats

# Without the two modules, which a star import would put in place of the real ones.
__all__ = ["Allocator", "Error", "Recording", "Stats", "current"]
__version__: str = _native.version().decode()
