"""The allocators of `bfc run`, and the files that they write."""

import atexit
import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bfc import _cuda, _output_paths
from bfc._allocator import Allocator, _DumpingAllocator
from bfc._native import Error
from bfc._options import Options
from bfc.torch import _name_allocations

_find: Callable[[Any], Allocator | None] | None = None
_last_writes: list[Callable[[], None]] = []


def current(device: Any = None) -> Allocator | None:
    """The allocator that `bfc run` installed, or None outside it.

    Under backing=cuda it is that of `device` (a number, a name or a torch.device), or of PyTorch's
    current one, and is made now if that GPU has not been used yet.
    """
    return _find(device) if _find else None


def start_on_host(options: Options, record: Path | None, dump: Path | None) -> Allocator:
    global _find
    allocator = _start(options.text, record, dump)
    _find = lambda device: allocator  # noqa: E731
    _at_exit(_mention_unbacked_gpu)
    return allocator


class CudaJob:
    """Nothing here touches the driver before the script does."""

    def __init__(self, options: Options, record: Path | None, dump: Path | None) -> None:
        global _find
        self._options = options
        self._files = (record, dump)
        self._process = os.getpid()
        self._refused = False
        self._first_device: int | None = None
        _find = self._allocator
        _at_exit(self._mention_idle_options)

    def install(self) -> None:
        """Once PyTorch has been imported."""
        self._refused = True
        _cuda.take_over(self._make)
        self._refused = False
        if any(self._files) or "dump_on_failure" in self._options:
            _name_allocations()

    def _allocator(self, device: Any) -> Allocator | None:
        torch = importlib.import_module("torch")
        if not isinstance(device, int):
            named = torch.device("cuda" if device is None else device)
            if named.type != "cuda":
                return None
            device = torch.cuda.current_device() if named.index is None else named.index
        return _cuda.allocator_for(device)

    def _make(self, device: int) -> Allocator:
        options = _cuda.with_options(self._options, device)
        if self._options.device not in (None, device):
            allocator = Allocator(options)
        elif os.getpid() != self._process:  # A forked worker, which leaves without closing files.
            allocator = _start(options, None, self._files[1])
        else:
            record, dump = (path and self._path_for(device, path) for path in self._files)
            allocator = _start(options, record, dump)
            if self._first_device is None:
                self._first_device = device
        allocator._before_recording = _name_allocations
        return allocator

    def _path_for(self, device: int, path: Path) -> Path | None:
        if self._first_device is None:
            return path
        if _output_paths.is_stream(path):
            _say(f"{path} is taken by GPU {self._first_device}, so GPU {device} writes nothing")
            return None
        own = _output_paths.claim(_output_paths.tagged(path, f"cuda{device}"))
        _say(f"{path} is taken by GPU {self._first_device}, so GPU {device} writes {own}")
        return own

    def _mention_idle_options(self) -> None:
        named, used = self._options.device, _cuda.devices_in_use()
        unwritten = " and ".join(str(path) for path in self._files if path)
        if named is not None and (others := [device for device in used if device != named]):
            _say(
                f"the job used GPU {', '.join(map(str, others))}, but --conf, --record and --dump "
                f"applied to GPU {named} alone. With backing=cuda they apply to every GPU."
            )
        elif not used and not self._refused:
            _say(
                "this process made no PyTorch tensor on a GPU, so bfc backed nothing"
                f"{unwritten and f' and did not write {unwritten}'}. A process that it spawned ran "
                "without bfc: start each with bfc run."
            )


def _start(options: str, record: Path | None, dump: Path | None) -> Allocator:
    allocator = _DumpingAllocator(options, dump) if dump else Allocator(options)
    if record:
        _last_writes.append(allocator.record(record).close)
    if dump:
        at_start = _revision(dump)
        # The file, not our statistics, tells of a failure: it may have been a forked worker's.
        _last_writes.append(lambda: allocator.dump(dump) if _revision(dump) == at_start else None)
    return allocator


def _revision(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _at_exit(mention: Callable[[], None]) -> None:
    """Registered before the script runs, so that it follows the script's own handlers."""
    process = os.getpid()

    @atexit.register
    def finish() -> None:
        if os.getpid() != process:
            return
        for write in _last_writes:
            try:
                write()
            except Error as error:
                _say(str(error))
        mention()


def _mention_unbacked_gpu() -> None:
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized() and not _cuda.is_taken_over():
        _say(
            "the job used a GPU, whose memory bfc neither backed nor recorded. To back it, pass "
            "--conf backing=cuda; to record PyTorch's own allocator, --watch."
        )


def _say(message: str) -> None:
    # One write, or the lines of ranks would mix.
    sys.stderr.write(f"bfc: {message}\n")
