"""Takes over PyTorch's CUDA memory, and keeps an allocator for each device that is used."""

import ctypes
import importlib
import sys
import threading
from collections.abc import Callable
from types import ModuleType

from bfc import _native, _plain_memory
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
    own = options if options.device in (None, device) else Options("")
    return own.on_device(device) + (",growth=regions" if _needs_regions(own) else "")


def install(allocator: Allocator) -> None:
    options = allocator._options

    def make(device: int) -> Allocator:
        if allocator._made is not None:
            return Allocator(with_options(options, device))
        allocator._make(with_options(options, device))
        return allocator

    with _lock:
        was_taken_over = is_taken_over()
        take_over(make, options)
        if allocator._made is None and not was_taken_over:
            allocator._before_first_use = _use_current_device
            return
        is_new = allocator not in _allocators.values() and allocator._is_unused()
        if is_new and _needs_regions(options):
            allocator._make(with_options(options, options.device or 0))
        adopt(allocator)


def take_over(make: Maker, options: Options) -> None:
    """`make` is called at a device's first request. Only the first call counts."""
    global _make
    with _lock:
        if _make is None:
            _replace_allocator(importlib.import_module("torch"), options)
            _make = make
            opener = _native.DeviceOpener(_open)
            _native.set_device_opener(opener)
            # PyTorch asks for memory, and frees it, even after Python has torn down its modules.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object((opener, _allocators)))


def adopt(allocator: Allocator) -> None:
    with _lock:
        _native.check(_native.torch_set_allocator(allocator._handle))
        device = allocator._made_with.device or 0
        _allocators[device] = allocator
        if _glue and "limit" not in allocator._made_with:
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


def _use_current_device() -> None:
    cuda = importlib.import_module("torch").cuda
    allocator_for(cuda.current_device() if cuda.is_initialized() else 0)


def _needs_regions(options: Options) -> bool:
    """Whether pages, which the options leave to be the default, would not do for this job."""
    if not options.pages_by_default:
        return False
    # Before 2.8, a copy between GPUs fails on pages.
    too_old = importlib.import_module("torch").__version__ < "2.8"
    turned_off = _glue and _glue.bfc_glue_wants_plain_memory()
    return bool(too_old or turned_off or _plain_memory.is_asked_for())


def _replace_allocator(torch: ModuleType, options: Options) -> None:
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

        paged = options.names_paged or (options.pages_by_default and not _needs_regions(options))
        _glue = _torch_build.load_cuda_glue(torch)
        _glue.bfc_glue_back_cuda(paged)
        if paged:
            _plain_memory.say_expandable()
        _plain_memory.move_before_sharing(torch, _glue)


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
