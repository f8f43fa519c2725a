"""The functions of libbfc.so that the package calls."""

import ctypes
import os
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p, py_object
from pathlib import Path
from typing import Any, TypedDict

PACKAGE = Path(__file__).absolute().parent
LIBRARY_PATH = PACKAGE / "lib" / "libbfc.so"
library = ctypes.CDLL(str(LIBRARY_PATH))


class Error(RuntimeError):
    """Something that bfc was asked to do failed; the message says why."""

    __module__ = "bfc"


class Stats(TypedDict):
    """One consistent reading of an allocator: the fields of `bfc_stats`, in order."""

    allocations: int
    frees: int
    failed_allocations: int
    requested_bytes: int
    bytes_in_use: int
    pool_bytes: int
    limit_bytes: int
    pending_bytes: int
    largest_free_bytes: int
    peak_requested_bytes: int
    peak_bytes_in_use: int
    peak_pool_bytes: int
    largest_alloc_size: int
    page_size: int
    pages_committed: int
    pages_released: int
    pages_moved: int
    metadata_bytes: int
    shards: int


class StatsStruct(ctypes.Structure):
    _fields_ = [("struct_size", c_size_t), *((name, c_uint64) for name in Stats.__annotations__)]


class OptionSummary(ctypes.Structure):
    _fields_ = [
        ("backing", c_int),
        ("device", c_int),
        ("pages_by_default", c_bool),
        ("names_paged", c_bool),
        ("names_limit", c_bool),
        ("names_dump", c_bool),
    ]


def c_string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"embedded null byte in {text!r}")
    return encoded


def _declare(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


version = _declare("bfc_version", c_char_p)
create = _declare("bfc_create", c_void_p, c_char_p, c_char_p, c_size_t)
destroy = _declare("bfc_destroy", None, c_void_p)
allocate = _declare("bfc_allocate", c_void_p, c_void_p, c_size_t, c_size_t)
deallocate = _declare("bfc_deallocate", c_int, c_void_p, c_void_p)
get_stats = _declare("bfc_get_stats", c_int, c_void_p, POINTER(StatsStruct))
reset_peaks = _declare("bfc_reset_peaks", None, c_void_p)
trim = _declare("bfc_trim", c_size_t, c_void_p)
is_host_accessible = _declare("bfc_is_host_accessible", c_int, c_void_p)
torch_set_allocator = _declare("bfc_torch_set_allocator", c_int, c_void_p)
record_stacks = _declare("bfc_python_record_stacks", None, c_int)
_last_error = _declare("bfc_last_error", c_int, POINTER(c_char_p))

create_dumping = _declare("bfc_python_create_dumping", c_void_p, c_char_p, c_char_p)
read_options = _declare("bfc_python_read_options", c_int, c_char_p, POINTER(OptionSummary))
DeviceOpener = ctypes.CFUNCTYPE(None, c_int, c_void_p, c_size_t)
set_device_opener = _declare("bfc_python_set_device_opener", None, DeviceOpener)
write_state = _declare("bfc_python_write_state", c_int, c_void_p, c_char_p)
start_recording = _declare("bfc_python_start_recording", c_void_p, c_void_p, c_char_p)
stop_recording = _declare("bfc_python_stop_recording", c_int, c_void_p)
numpy_new_handler = _declare(
    "bfc_python_numpy_new_handler", c_void_p, c_void_p, py_object, c_void_p, c_void_p
)
numpy_capsule_name = _declare("bfc_python_numpy_capsule_name", c_void_p)
numpy_take_failure = _declare("bfc_python_numpy_take_failure", c_char_p)


def address_of(function: Any) -> int:
    return ctypes.cast(function, c_void_p).value or 0


def last_error() -> str:
    """The explanation of this thread's last failure."""
    message = c_char_p()
    _last_error(ctypes.byref(message))
    return (message.value or b"").decode(errors="replace")


def check(code: int) -> None:
    if code != 0:
        raise Error(last_error())
