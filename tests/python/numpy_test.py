"""NumPy's arrays in an allocator."""

import asyncio
import contextvars
import gc
import pickle
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bfc
import numpy as np
import pytest
from conftest import Shell

MIB = 1 << 20


def installed(options: str = "") -> bfc.Allocator:
    allocator = bfc.Allocator(options)
    bfc.numpy.install(allocator)
    return allocator


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


@pytest.fixture(autouse=True)
def leave_no_limit_behind() -> Iterator[None]:
    yield
    installed()


def test_new_arrays_are_backed_and_old_ones_stay() -> None:
    old = np.arange(1000)
    allocator = installed()
    new = np.ones(MIB, np.uint8)
    assert allocator.stats()["requested_bytes"] == MIB
    assert new.ctypes.data % 256 == 0
    old.resize(5000, refcheck=False)
    assert old[999] == 999
    del old, new
    assert allocator.stats()["bytes_in_use"] == 0
    assert allocator.trim() > 0 and allocator.stats()["pool_bytes"] == 0
    assert allocator.stats()["peak_requested_bytes"] >= MIB
    allocator.reset_peaks()
    assert allocator.stats()["peak_requested_bytes"] == 0


@pytest.mark.parametrize("growth", ["paged", "regions"])
@pytest.mark.parametrize("size", [1, 1000, 70 * MIB + 3])
def test_zeros_clears_a_recycled_chunk_and_not_its_neighbours(growth: str, size: int) -> None:
    installed(f"growth={growth}")
    before, dirty, after = (np.full(n, 7, np.uint8) for n in (300, size, 300))
    address = dirty.ctypes.data
    del dirty
    zeros = np.zeros(size, np.uint8)
    assert size < MIB or zeros.ctypes.data == address
    assert not zeros.any() and (before == 7).all() and (after == 7).all()


def test_large_zeros_take_no_memory_until_used() -> None:
    installed()
    before = resident_bytes()
    zeros = np.zeros(1024 * MIB, np.uint8)
    assert resident_bytes() - before < 32 * MIB
    assert zeros[-1] == 0


def test_resize_keeps_the_contents_even_when_it_fails() -> None:
    allocator = installed("limit=4MiB")
    array = np.arange(1000)
    array.resize(3 * MIB // 8, refcheck=False)
    with pytest.raises(MemoryError):
        array.resize(MIB, refcheck=False)
    # There is no room for a second copy, but shrinking must work.
    array.resize(2 * MIB // 8, refcheck=False)
    array.resize(500, refcheck=False)
    assert allocator.stats()["requested_bytes"] == 4000
    assert array.tolist() == list(range(500))


def test_empty_and_growing_arrays_leave_nothing_behind() -> None:
    allocator = installed()
    assert np.empty(0).size == np.zeros((0, 3)).size == np.fromstring("", sep=" ").size == 0
    assert np.fromiter(iter(range(100_000)), int).sum() == 4_999_950_000
    assert allocator.stats()["bytes_in_use"] == 0 < allocator.stats()["frees"]


def test_out_of_memory_is_explained_and_the_program_goes_on() -> None:
    allocator = installed("limit=8MiB")
    held = np.ones(6 * MIB, np.uint8)
    with pytest.raises(MemoryError, match=r"(?s)Unable to allocate 4.*bfc: out of memory") as error:
        np.ones(4 * MIB, np.uint8)
    assert str(pickle.loads(pickle.dumps(error.value))) == str(error.value)
    del held
    assert np.ones(4 * MIB, np.uint8).sum() == 4 * MIB
    assert allocator.stats()["failed_allocations"] == 1


def test_failures_of_numpys_own_allocator_are_not_ours() -> None:
    installed("limit=1MiB")
    with pytest.raises(MemoryError, match="bfc"):
        np.empty(MIB)
    with pytest.raises(MemoryError) as error:
        contextvars.Context().run(np.empty, 1 << 59)
    assert "bfc" not in str(error.value)


def test_the_pool_lives_exactly_as_long_as_its_arrays() -> None:
    allocator = weakref.ref(installed())
    array = np.arange(100_000)
    installed()
    gc.collect()
    assert allocator() is not None and array.sum() == 4_999_950_000
    del array
    assert allocator() is None


def test_new_threads_and_tasks_use_the_allocator() -> None:
    allocator = installed()

    async def task() -> object:
        return np.empty(MIB, np.uint8)

    with ThreadPoolExecutor(4) as pool:
        arrays = [*pool.map(lambda _: np.empty(MIB, np.uint8), range(8)), asyncio.run(task())]
    assert allocator.stats()["requested_bytes"] == 9 * MIB
    thread = threading.Thread(target=arrays.clear)
    thread.start()
    thread.join()
    assert allocator.stats()["requested_bytes"] == 0


def test_a_thread_profiler_still_hears_every_call(shell: Shell) -> None:
    shell.python("""
        import threading, bfc
        calls = []
        threading.setprofile(lambda frame, event, _: calls.append((event, frame.f_code.co_name)))
        bfc.numpy.install(bfc.Allocator())
        def work(): pass
        thread = threading.Thread(target=work)
        thread.start(), thread.join()
        assert ("call", "run") in calls and ("call", "work") in calls, calls
    """)


def test_a_recording_starts_with_live_arrays_and_stops_when_closed(
    shell: Shell, tmp_path: Path
) -> None:
    allocator = installed()
    arrays = [np.empty(1000, np.uint8)]
    with allocator.record(tmp_path / "trace.csv"):
        np.empty(5000, np.uint8)
    arrays.append(np.empty(9000, np.uint8))
    trace = shell.bfc("analyze", "trace.csv")["traces"][0]
    assert (trace["live_at_start_bytes"], trace["peak_live_bytes"]) == (1000, 5000)
    assert ",numpy" in (tmp_path / "trace.csv").read_text()
