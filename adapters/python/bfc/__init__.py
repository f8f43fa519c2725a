"""A best-fit-with-coalescing allocator for PyTorch's and TensorFlow's tensors and NumPy's arrays.

No such library is imported until its `install` is called, such as `bfc.torch.install`.
"""

from bfc import _native
from bfc import numpy as numpy
from bfc import tensorflow as tensorflow
from bfc import torch as torch
from bfc._allocator import Allocator, Recording
from bfc._job import current
from bfc._native import Error, Stats

# Without the three modules, which a star import would put in place of the real ones.
__all__ = ["Allocator", "Error", "Recording", "Stats", "current"]
__version__: str = _native.version().decode()
