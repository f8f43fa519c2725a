"""Puts PyTorch's tensors in an allocator."""

import ctypes
import functools
import importlib

from bfc import _cuda
from bfc._allocator import Allocator

__all__ = ["install"]


def install(allocator: Allocator, *, names: bool = True) -> None:
    """Backs the tensors made from now on: those of the CPU, or of the allocator's GPU.

    Call it before other threads use PyTorch and, for a GPU, before CUDA is first used. The
    allocator then lasts as long as the process. Under backing=cuda, with no number, it serves the
    first GPU that is used, and any other gets an allocator with the same options. Running out of
    memory raises torch.OutOfMemoryError. The first call for a given PyTorch needs a C++ compiler.

    With `names`, traces and dumps tell each buffer's operator and step, which costs every operator
    some host time.
    """
    if allocator._options.backing == "cuda":
        _cuda.install(allocator)
    elif allocator._options.backing == "host":
        _glue().bfc_glue_back_cpu(ctypes.c_void_p(allocator._handle))
    else:
        raise ValueError("PyTorch needs real memory: pass backing=host or backing=cuda")
    # PyTorch frees tensors even after Python has torn down its modules.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))
    if names:
        _name_allocations()


@functools.cache
def _glue() -> ctypes.CDLL:
    from bfc import _torch_build

    return _torch_build.load_glue(importlib.import_module("torch"))


@functools.cache
def _name_allocations() -> None:
    _glue().bfc_glue_label_allocations()
