"""Takes over PyTorch's CUDA memory, and keeps an allocator for each device that is used."""

import ctypes
import importlib
import sys
import threading
from collections.abc import Callable
from types import ModuleType

from bfc import _native
from bfc._allocator import Allocator
from bfc._native import Error
from bfc._options import Options

Maker = Callable[[int], Allocator]

_lock = threading.RLock()
_allocators: dict[int, Allocator] = {}
_make: Maker | None = None
_glue: ctypes.CDLL | None = None


def with_options(options: Options, device: int) -> str:
    """Under backing=cuda:N, the other devices have only BFC_CONF."""
    return (options if options.device in (None, device) else Options("")).on_device(device)


def take_over(make: Maker) -> None:
    """`make` is called at a device's first request. Only the first call's `make` counts."""
    global _make
    with _lock:
        if _make is None:
            _replace_allocator(importlib.import_module("torch"))
            _make = make
            opener = _native.DeviceOpener(_open)
            _native.set_device_opener(opener)
            # PyTorch asks for memory, and frees it, even after Python has torn down its modules.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((opener, _allocators)))


def adopt(allocator: Allocator) -> None:
    options = Options(allocator._options)
    device = options.device or 0
    with _lock:
        _native.check(_native.torch_set_allocator(allocator._handle))
        _allocators[device] = allocator
        if _glue and "limit" not in options:
            _glue.bfc_glue_follow_device(device)


def allocator_for(device: int) -> Allocator:
    with _lock:
        if device not in _allocators:
            assert _make
            adopt(_make(device))
        return _allocators[device]


def devices_in_use() -> list[int]:
    return sorted(_allocators)


def is_taken_over() -> bool:
    return _make is not None


def _open(device: int, error: int, error_size: int) -> None:
    try:
        allocator_for(device)
    except BaseException as failure:  # ctypes would only print it.
        message = (str(failure) or repr(failure)).encode(errors="replace")[: error_size - 1]
        ctypes.memmove(error, message, len(message))


def _replace_allocator(torch: ModuleType) -> None:
    global _glue
    if torch.version.cuda is None:
        raise Error(f"PyTorch {torch.__version__} was built without CUDA: pass backing=host")
    if torch.cuda.is_initialized():
        raise Error(
            "PyTorch has started CUDA, and its allocator can no longer be changed: "
            "call bfc.torch.install before anything uses the GPU"
        )
    if torch.__version__ < "2.8":
        _plug_in(torch)
    else:
        from bfc import _torch_build

        _glue = _torch_build.load_cuda_glue(torch)
        _glue.bfc_glue_back_cuda()


def _plug_in(torch: ModuleType) -> None:
    from bfc import _torch_build

    print(
        f"bfc: under PyTorch {torch.__version__} there are no memory statistics, snapshots, "
        "memory fraction, CUDA graphs or cudnn.benchmark: they need PyTorch 2.8 or later",
        file=sys.stderr,
    )
    pluggable = torch.cuda.memory.CUDAPluggableAllocator(
        _torch_build.load_glue(torch)._name, "bfc_glue_cuda_alloc", "bfc_glue_cuda_free"
    )
    # Without these, PyTorch silently ignores record_stream, empty_cache and graph capture.
    hooks, library = pluggable.allocator(), _native.library
    hooks.set_record_stream_fn(_native.address_of(library.bfc_torch_record_stream))
    hooks.set_reset_fn(_native.address_of(library.bfc_torch_empty_cache))
    hooks.set_begin_allocate_to_pool(_native.address_of(library.bfc_torch_refuse_capture))
    torch.cuda.memory.change_current_allocator(pluggable)
