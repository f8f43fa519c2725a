"""An allocator and its recordings, as Python objects."""

import atexit
import ctypes
import os
import sys
import weakref
from collections.abc import Callable
from typing import NoReturn, cast

from bfc import _native
from bfc._native import Error, Stats, c_string
from bfc._options import Options


class Allocator:
    """A pool of memory. It lives for as long as any tensor or array that it backs.

    `options` is a string such as "limit=8GiB,growth=paged", whose keys win over those of the
    BFC_CONF variable. Raises ValueError if no allocator can be made of them.

    Under backing=cuda, with no number, it touches no GPU yet. Once installed it serves the first
    that PyTorch uses; if it is asked for anything sooner, GPU 0.
    """

    def __init__(self, options: str = "") -> None:
        self._options = Options(options)
        self._made: int | None = None
        self._before_first_use: Callable[[], None] = lambda: None
        self._before_recording: Callable[[], None] = lambda: None
        if self._options.backing == "cuda" and self._options.device is None:
            self._options.check()
        else:
            self._make(options)

    def _make(self, options: str) -> None:
        handle = self._create(c_string(options))
        if handle is None:
            raise ValueError(_native.last_error())
        self._made = handle
        self._made_with = Options(options)
        # Not at exit: tensors are still being freed after the exit handlers have run.
        weakref.finalize(self, _native.destroy, handle).atexit = False  # type: ignore[misc]

    def _create(self, options: bytes) -> int | None:
        return cast(int | None, _native.create(options, None, 0))

    @property
    def _handle(self) -> int:
        if self._made is None:
            self._before_first_use()
        if self._made is None:
            self._make(self._options.text)
        assert self._made
        return self._made

    def _is_unused(self) -> bool:
        recorded = any(allocator is self for _, allocator in _open_recordings.values())
        return self._made is None or not (recorded or self.stats()["allocations"])

    def allocate(self, bytes: int, alignment: int = 0) -> memoryview:
        """Host memory, freed with its last reference. Raises MemoryError if it does not fit."""
        if self._options.backing != "host":
            raise ValueError("only host memory can be allocated from Python")
        if (
            not 0 <= bytes <= sys.maxsize
            or not 0 <= alignment <= 1 << 60
            or alignment & alignment - 1
        ):
            raise ValueError("the size must be 0 or more, and the alignment 0 or a power of two")
        address = _native.allocate(self._handle, max(bytes, 1), alignment)
        if address is None:
            raise MemoryError(_native.last_error())
        array = (ctypes.c_ubyte * max(bytes, 1)).from_address(address)
        weakref.finalize(array, self._free, address).atexit = False  # type: ignore[misc]
        return memoryview(array).cast("B")[:bytes]

    def _free(self, address: int) -> None:
        _native.check(_native.deallocate(self._handle, address))

    def stats(self) -> Stats:
        """Counts, sizes and peaks, all of one moment."""
        stats = _native.StatsStruct(ctypes.sizeof(_native.StatsStruct))
        _native.check(_native.get_stats(self._handle, stats))
        return cast(Stats, {name: getattr(stats, name) for name in Stats.__annotations__})

    def reset_peaks(self) -> None:
        """Lowers every peak to its current value."""
        _native.reset_peaks(self._handle)

    def trim(self) -> int:
        """Gives free memory back to the system, and returns how many bytes."""
        return int(_native.trim(self._handle))

    def dump(self, path: str | os.PathLike[str]) -> None:
        """Writes every chunk as a MemoryDump: text for .pbtxt, JSON for .json, else binary."""
        _native.check(_native.write_state(self._handle, c_string(path)))

    def record(self, path: str | os.PathLike[str]) -> "Recording":
        """Writes allocations and frees as trace CSV, until the result is closed or Python exits."""
        self._before_recording()
        return Recording(self, path)

    def __reduce__(self) -> NoReturn:
        # A copy would hold the handle without keeping the pool alive.
        raise TypeError("an Allocator cannot be copied or pickled; make one in each process")


class _DumpingAllocator(Allocator):
    """Writes the state at a failure to `path`."""

    def __init__(self, options: str, path: os.PathLike[str]) -> None:
        self._path = c_string(path)
        super().__init__(options)

    def _create(self, options: bytes) -> int | None:
        return cast(int | None, _native.create_dumping(options, self._path))


class Recording:
    """A trace that is being written. Leaving a `with` block closes it."""

    def __init__(self, allocator: Allocator, path: str | os.PathLike[str]) -> None:
        handle: int | None = _native.start_recording(allocator._handle, c_string(path))
        if handle is None:
            raise Error(_native.last_error())
        _open_recordings[self] = (handle, allocator)

    def close(self) -> None:
        """Finishes the file. Raises Error if it could not all be written."""
        if entry := _open_recordings.pop(self, None):
            _native.check(_native.stop_recording(entry[0]))

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


# Each keeps its allocator alive, and goes on if the caller drops it.
_open_recordings: dict[Recording, tuple[int, Allocator]] = {}


@atexit.register
def _close_recordings() -> None:
    for recording in list(_open_recordings):
        try:
            recording.close()
        except Error as error:
            print(f"bfc: {error}", file=sys.stderr)
