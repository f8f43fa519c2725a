"""The allocators of `bfc run`, and the files that they write."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bfc import _cuda, _ending, _output_paths, _roll
from bfc._allocator import Allocator, _DumpingAllocator
from bfc._options import Options
from bfc._rank import say
from bfc.torch import _name_allocations

# Claims this process's trace and dump.
Files = Callable[[], tuple[Path | None, Path | None]]

_host: Allocator | None = None
_find: Callable[[Any], Allocator | None] | None = None


def current(device: Any = None) -> Allocator | None:
    """The allocator that `bfc run` installed, or None outside it.

    Under backing=cuda it is that of `device` (a number, a name or a torch.device), or of PyTorch's
    current one, and is made now if that GPU has not been used yet.
    """
    return _find(device) if _find else _host


def on_host() -> Allocator | None:
    return _host


def start_on_host(options: Options, files: Files) -> Allocator:
    global _host
    _ending.at_end(_mention_unbacked_gpu)
    _host = _start(options.text, *files())
    return _host


class CudaJob:
    """Nothing here touches the driver before the script does."""

    def __init__(self, options: Options, files: Files, *, writes: bool) -> None:
        global _find
        self._options = options
        self._files = files
        self._writes = writes
        self._first_device: int | None = None
        _find = self._allocator

    def install(self) -> None:
        """Once PyTorch has been imported."""
        _cuda.take_over(self._make, self._options)
        _ending.at_end(self._mention_idle_options)
        if self._writes:
            _ending.at_sigterm()  # The first tensor may come from a thread, which cannot do this.
        if self._writes or "dump_on_failure" in self._options:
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
        _roll.sign_in()
        if self._options.device not in (None, device):
            allocator = Allocator(options)
        else:
            record, dump = (path and self._path_for(device, path) for path in self._files())
            allocator = _start(options, record, dump)
            if self._first_device is None:
                self._first_device = device
        allocator._before_recording = _name_allocations
        return allocator

    def _path_for(self, device: int, path: Path) -> Path | None:
        if self._first_device is None:
            return path
        if _output_paths.is_stream(path):
            say(f"{path} is taken by GPU {self._first_device}, so GPU {device} writes nothing")
            return None
        own = _output_paths.claim(_output_paths.tagged(path, f"cuda{device}"), _roll.began)
        say(f"{path} is taken by GPU {self._first_device}, so GPU {device} writes {own}")
        return own

    def _mention_idle_options(self, ending: _ending.Ending) -> None:
        named, used = self._options.device, _cuda.devices_in_use()
        if named is not None and (others := [device for device in used if device != named]):
            say(
                f"the job used GPU {', '.join(map(str, others))}, but --conf, --record and --dump "
                f"applied to GPU {named} alone. With backing=cuda they apply to every GPU."
            )


def _start(options: str, record: Path | None, dump: Path | None) -> Allocator:
    allocator = _DumpingAllocator(options, dump) if dump else Allocator(options)
    if record:
        recording = allocator.record(record)
        _ending.at_end(lambda _: recording.close())
        _ending.at_sigterm()
    if dump:
        at_start = _revision(dump)

        def write() -> None:
            # The file, not our statistics, tells of a failure: it may have been a forked worker's.
            if _revision(dump) == at_start:
                allocator.dump(dump)

        _ending.at_end(lambda _: write())
        _ending.at_sigterm(write)
    return allocator


def _revision(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None


def _mention_unbacked_gpu(ending: _ending.Ending) -> None:
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized() and not _cuda.is_taken_over():
        say(
            "the job used a GPU, whose memory bfc neither backed nor recorded. To back it, pass "
            "--conf backing=cuda; to record PyTorch's own allocator, --watch."
        )
