"""Puts the data of NumPy arrays in an allocator."""

import ctypes
import functools
import importlib
import sys
import threading
from ctypes import c_char_p, c_void_p, py_object, pythonapi
from types import FrameType, ModuleType
from typing import Any

from bfc import _native
from bfc._allocator import Allocator
from bfc._native import Error

__all__ = ["install"]

# The place of PyDataMem_SetHandler in NumPy's table of C functions, fixed since 1.22.
_SET_HANDLER_SLOT = 304

_new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_void_p, c_void_p)(
    ("PyCapsule_New", pythonapi)
)
_open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", pythonapi)
)

_handler: object = None


def install(allocator: Allocator) -> None:
    """Backs the arrays that this thread, and threads started later, make from now on.

    Existing arrays stay where they are. Running out of memory raises MemoryError.
    """
    global _handler
    if allocator._options.backing != "host":
        raise ValueError("NumPy needs memory that the CPU can use: pass backing=host")
    set_handler = _hook_numpy()
    _handler = _new_handler(allocator)
    set_handler(_handler)


def _new_handler(allocator: Allocator) -> object:
    """Every array holds its handler's capsule, and the capsule holds the allocator."""
    pythonapi.Py_IncRef(py_object(allocator))
    handler = _native.numpy_new_handler(
        allocator._handle, allocator, pythonapi.PyCapsule_GetPointer, pythonapi.Py_DecRef
    )
    # A capsule does not copy its name, so that has to outlast Python's own objects.
    name = _native.numpy_capsule_name()
    return _new_capsule(handler, name, _native.library.bfc_python_numpy_delete_handler)


@functools.cache
def _hook_numpy() -> Any:
    """Does what is needed once in a process, and returns PyDataMem_SetHandler."""
    version = importlib.import_module("numpy").__version__
    release = tuple(map(int, version.split(".")[:2]))
    if release < (1, 22):
        raise Error(f"NumPy {version} cannot change its allocator; 1.22 or later can")
    core = "numpy._core" if release >= (2, 0) else "numpy.core"

    table = _open_capsule(importlib.import_module(f"{core}._multiarray_umath")._ARRAY_API, None)
    address = ctypes.cast(table, ctypes.POINTER(c_void_p))[_SET_HANDLER_SLOT]
    set_handler = ctypes.PYFUNCTYPE(py_object, py_object)(address)
    _follow_new_threads(set_handler)
    _explain_memory_errors(importlib.import_module(f"{core}._exceptions"))
    return set_handler


def _follow_new_threads(set_handler: Any) -> None:
    """NumPy's handler is a context variable, which a new thread does not inherit.

    A profile function is the one hook that `threading` offers at the start of a thread. This
    one steps aside at its first call, so it costs the thread nothing.
    """
    profiler = threading.getprofile()

    def enter_thread(frame: FrameType, event: Any, argument: Any) -> None:
        # Python 3.14 first makes a C call, to enter the thread's context.
        if event != "call":
            return
        sys.setprofile(profiler)
        set_handler(_handler)
        if profiler is not None:
            profiler(frame, event, argument)

    threading.setprofile(enter_thread)


def _explain_memory_errors(exceptions: ModuleType) -> None:
    """A handler can only return null, so the reason is added to the error that NumPy raises."""
    error_type = exceptions._ArrayMemoryError
    initialize, describe = error_type.__init__, error_type.__str__

    def initialize_with_reason(error: Any, *arguments: object) -> None:
        initialize(error, *arguments)
        error._bfc_reason = _native.numpy_take_failure().decode(errors="replace")

    def describe_with_reason(error: Any) -> str:
        reason = getattr(error, "_bfc_reason", "")
        return f"{describe(error)}\nbfc: {reason}" if reason else str(describe(error))

    error_type.__init__, error_type.__str__ = initialize_with_reason, describe_with_reason
