"""Puts PyTorch's tensors in an allocator."""

import ctypes
import functools
import importlib
from types import ModuleType

from bfc import _native
from bfc._allocator import Allocator
from bfc._native import Error

__all__ = ["install"]


def install(allocator: Allocator) -> None:
    """Backs the tensors made from now on: those of the CPU, or of the allocator's GPU.

    Call it before other threads use PyTorch and, for a GPU, before CUDA is first used. The
    allocator then lasts as long as the process. Running out of memory raises
    torch.OutOfMemoryError. The first call for a given PyTorch needs a C++ compiler.
    """
    if _native.is_cuda(allocator._handle):
        _take_over_cuda(importlib.import_module("torch"))
        _native.check(_native.torch_set_allocator(allocator._handle))
    elif _native.is_host_accessible(allocator._handle):
        _glue().bfc_glue_back_cpu(ctypes.c_void_p(allocator._handle))
    else:
        raise ValueError("PyTorch needs real memory: pass backing=host or backing=cuda")
    # PyTorch frees tensors even after Python has torn down its modules.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))


@functools.cache
def _glue() -> ctypes.CDLL:
    from bfc import _torch_build

    glue = _torch_build.load_glue(importlib.import_module("torch"))
    glue.bfc_glue_label_allocations()
    return glue


@functools.cache
def _take_over_cuda(torch: ModuleType) -> None:
    if torch.version.cuda is None:
        raise Error(f"PyTorch {torch.__version__} was built without CUDA: pass backing=host")
    if torch.cuda.is_initialized():
        raise Error(
            "PyTorch has started CUDA, and its allocator can no longer be changed: "
            "call bfc.torch.install before anything uses the GPU"
        )
    pluggable = torch.cuda.memory.CUDAPluggableAllocator(
        _glue()._name, "bfc_glue_cuda_alloc", "bfc_glue_cuda_free"
    )
    # Without these, PyTorch silently ignores record_stream, empty_cache and graph capture.
    hooks, library = pluggable.allocator(), _native.library
    hooks.set_record_stream_fn(_native.address_of(library.bfc_torch_record_stream))
    hooks.set_reset_fn(_native.address_of(library.bfc_torch_empty_cache))
    hooks.set_begin_allocate_to_pool(_native.address_of(library.bfc_torch_refuse_capture))
    torch.cuda.memory.change_current_allocator(pluggable)
