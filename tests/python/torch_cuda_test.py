"""What bfc.torch.install tells a PyTorch before 2.8 for a GPU, on the stand-in driver.

The CPU build of PyTorch has torch.cuda.memory but not the native class behind it. Pluggable
takes its place, and calls the addresses that it is given as that class does.
"""

import ctypes
import os
from collections.abc import Iterator
from ctypes import CFUNCTYPE, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

import bfc
import pytest
import torch
from bfc import _native, _torch_build

MIB = 1 << 20


class Pluggable:
    def __init__(self, alloc: int, free: int) -> None:
        self.alloc = CFUNCTYPE(c_void_p, c_size_t, c_int, c_void_p)(alloc)
        self.free = CFUNCTYPE(None, c_void_p, c_size_t, c_int, c_void_p)(free)

    def set_record_stream_fn(self, address: int) -> None:
        self.record_stream = CFUNCTYPE(None, c_void_p, c_void_p)(address)

    def set_reset_fn(self, address: int) -> None:
        self.empty_cache = CFUNCTYPE(None)(address)

    def set_begin_allocate_to_pool(self, address: int) -> None:
        self.begin_capture = address


@pytest.fixture
def driver() -> Iterator[ctypes.CDLL]:
    library = ctypes.CDLL(os.environ["BFC_STAND_IN_DRIVER"])
    library.stand_in_take_violations.restype = ctypes.c_char_p
    yield library
    assert library.stand_in_take_violations() == b""


def test_a_cpu_build_of_pytorch_is_refused(driver: ctypes.CDLL) -> None:
    with pytest.raises(bfc.Error, match="built without CUDA"):
        bfc.torch.install(bfc.Allocator("backing=cuda"))
    with pytest.raises(ValueError, match="backing=host"):
        bfc.numpy.install(bfc.Allocator("backing=cuda"))


def test_it_is_too_late_once_cuda_has_started(
    driver: ctypes.CDLL, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    with pytest.raises(bfc.Error, match="before anything uses the GPU"):
        bfc.torch.install(bfc.Allocator("backing=cuda"))


def test_every_hook_is_wired(driver: ctypes.CDLL, monkeypatch: pytest.MonkeyPatch) -> None:
    current: list[Any] = []
    bfc.torch._glue()  # Under its true version.
    monkeypatch.setattr(_torch_build, "load_glue", lambda torch: bfc.torch._glue())
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.7.0"))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch._C, "_cuda_customAllocator", Pluggable, raising=False)
    monkeypatch.setattr(torch._C, "_cuda_changeCurrentAllocator", current.append, raising=False)
    allocator = bfc.Allocator("backing=cuda:1")
    bfc.torch.install(bfc.Allocator("backing=cuda:0"))
    bfc.torch.install(allocator)
    with pytest.raises(bfc.Error, match="already has an allocator"):
        bfc.torch.install(bfc.Allocator("backing=cuda:1"))
    (pluggable,) = current

    context, own, other = c_void_p(), c_void_p(), c_void_p()
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 1)
    driver.cuCtxPushCurrent_v2(context)
    for stream in (own, other):
        driver.cuStreamCreate(ctypes.byref(stream), 1)
    first = pluggable.alloc(MIB, 1, own)
    assert allocator.stats()["bytes_in_use"] == MIB
    assert allocator.stats()["page_size"] == 0  # Copies between GPUs would fail on pages.
    driver.cuMemsetD8Async(c_uint64(first), 1, c_size_t(MIB), other)
    pluggable.record_stream(first, other)
    pluggable.free(first, MIB, 1, own)
    second = pluggable.alloc(MIB, 1, own)
    driver.cuMemsetD8Async(c_uint64(second), 2, c_size_t(MIB), own)
    assert second != first
    pluggable.free(second, MIB, 1, own)
    pluggable.empty_cache()
    assert allocator.stats()["pool_bytes"] == 0
    # It throws, which only C++ can catch: see cuda_entry_points_test.cc.
    assert pluggable.begin_capture == _native.address_of(_native.library.bfc_torch_refuse_capture)
