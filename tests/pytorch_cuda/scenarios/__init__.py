"""Scripts that must give the same on PyTorch's allocator and on bfc.

Each function marked @scenario runs in a process of its own, on two devices of 8 GiB, and returns
what it saw. Nothing that it returns may depend on where blocks are placed.
"""

import ctypes
import importlib
import os
from collections.abc import Callable
from typing import Any

import torch

MIB = 1 << 20
GIB = 1 << 30
SCENARIOS: dict[str, Callable[[], Any]] = {}
driver = ctypes.CDLL(None)
driver.stand_in_calls.restype = ctypes.c_uint64
driver.stand_in_take_violations.restype = ctypes.c_char_p
driver.stand_in_has_context.restype = ctypes.c_bool


def scenario(function: Callable[[], Any]) -> Callable[[], Any]:
    SCENARIOS[function.__name__] = function
    return function


def import_all() -> None:
    for name in ("devices", "graphs", "history", "memory", "neighbours", "training"):
        importlib.import_module(f"scenarios.{name}")


def probe() -> Any:
    """probe.inc, for the calls that Python cannot make."""
    return ctypes.CDLL(os.environ["BFC_PROBE"])


def take(size: int, device: int = 0) -> Any:
    return torch.empty(size, dtype=torch.uint8, device=f"cuda:{device}")


def fits(size: int, device: int = 0) -> bool:
    try:
        take(size, device)
    except torch.OutOfMemoryError:
        return False
    return True


def counts(device: int = 0) -> dict[str, int]:
    names = ("allocation", "allocated_bytes", "active", "requested_bytes", "num_ooms")
    stats = torch.cuda.memory_stats(device)
    return {key: value for key, value in stats.items() if key.startswith(names)}


def overlap(first: int, second: int, size: int) -> bool:
    return abs(first - second) < size


def blocks(segments: list[Any]) -> list[Any]:
    """Those in use."""
    found = (block for segment in segments for block in segment["blocks"])
    return sorted((b["state"], b["requested_size"]) for b in found if b["state"] != "inactive")
