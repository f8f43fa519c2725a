"""`bfc.watch` and `bfc run --watch`: record PyTorch's CUDA allocator, and explain its failure."""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any

from bfc import _ending, _failures, _notebook, _output_paths, _report, _roll, _sigterm, _snapshot
from bfc._answer import Answer
from bfc._explain import explain_now
from bfc._failures import Failure
from bfc._import_hook import after_import
from bfc._rank import rank, say

# docs/watching.md says how these were measured.
_MICROSECONDS_PER_ALLOCATION = 1
_BYTES_PER_EVENT = 240
_PEAK_RESETS = ("_cuda_resetPeakMemoryStats", "_accelerator_resetPeakStats")

_watches: list["Watch"] = []  # The innermost is last.


def watch(
    dump: os.PathLike[str] | str | None = None, events: int = _snapshot.USUAL_EVENTS
) -> "Watch":
    """Explains it if PyTorch runs out of GPU memory from now on, or within a `with` block.

    Call it before the model is built. The snapshot goes to `dump`, which is written even if nothing
    fails, or else to bfc-oom.pickle. The last `events` events of each GPU are kept.
    """
    if not isinstance(events, int) or events < 1:
        raise ValueError(f"events takes a whole number from 1 up, not {events!r}")
    template = None if dump is None else os.path.abspath(dump)
    if template:
        _output_paths.check(_output_paths.filled_in(template))
    return Watch(template, events, since=time.time())


class Watch:
    """What `bfc.watch` returns."""

    __module__ = "bfc"

    def __init__(self, dump: str | None, events: int, since: float, *, greet: bool = False) -> None:
        self._dump, self._events, self._since, self._greet = dump, events, since, greet
        self._process: int | None = None  # The one in which CUDA has started.
        self._can_record = True
        self._owns_history = False
        self._failure: Failure | None = None  # The latest.
        self._saved: tuple[Failure, Path | None] | None = None
        self._stopped: _report.Entry | None = None
        self._final_snapshot: bytes | None = None
        self._peak = 0
        _watches.append(self)
        _ending.at_end(self._end)
        after_import("torch", self._await_cuda)

    @property
    def peak_bytes(self) -> int:
        """The most that tensors held on any one GPU, as PyTorch's `max_memory_allocated` counts."""
        _update_peaks()
        return self._peak

    def explain(self) -> Answer:
        """Of this watch's latest failure, or else of the memory now or at the end of its block."""
        if self._failure:
            return self._failure.explain()
        return Answer(data=self._final_snapshot) if self._final_snapshot else explain_now()

    def __enter__(self) -> "Watch":
        if self._is_running():
            torch = sys.modules["torch"]
            for device in range(torch._C._cuda_getDeviceCount()):
                torch.cuda.reset_peak_memory_stats(device)
        self._peak = 0
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self not in _watches:
            return
        try:
            if not self._is_running():
                say("the block never used a GPU through PyTorch, so there was nothing to watch")
                return
            _update_peaks()
            with _sigterm.postponed():
                self._end_block(error)
        except (OSError, RuntimeError, MemoryError) as problem:
            say(f"cannot explain the block: {problem}")
        finally:
            self._close()

    def __repr__(self) -> str:
        return f"<bfc {'is watching' if self in _watches else 'has watched'} PyTorch's GPU memory>"

    def _is_running(self) -> bool:
        return self in _watches and self._process == os.getpid()

    def _await_cuda(self) -> None:
        if self in _watches:
            _hook_once()
            _ending.at_sigterm()  # CUDA may start on a thread, which cannot do this.
            # Starting CUDA now would come before the script has chosen its devices.
            sys.modules["torch"].cuda._lazy_call(self._begin)

    def _begin(self) -> None:
        if self not in _watches:
            return
        self._process = os.getpid()
        _ending.at_end(self._end)  # This may be a forked worker.
        _ending.at_sigterm(self._on_sigterm)
        is_first = _roll.sign_in()
        try:
            self._owns_history = _snapshot.record(self._events)
            _failures.listen(_on_failure)
        except (RuntimeError, TypeError, AttributeError) as error:
            self._can_record = False
            say(f"this PyTorch cannot record its allocator, so only errors are read: {error}")
            return
        if self._greet and is_first:
            say(
                f"watching PyTorch's allocator, for about {_MICROSECONDS_PER_ALLOCATION} ms a step "
                f"per 1,000 allocations. The last {self._events:,} events are kept, in about "
                f"{max(1, self._events * _BYTES_PER_EVENT >> 20)} MiB of host memory."
            )

    def _close(self) -> None:
        _watches.remove(self)
        _ending.cancel(self._end, self._on_sigterm)
        if _watches:
            _watches[0]._owns_history |= self._owns_history
        elif self._process == os.getpid() and self._can_record:
            _failures.listen(None)
            if self._owns_history:
                _snapshot.stop()

    def _on_failure(self, failure: Failure) -> None:
        """It is saved at once: whether the job survives, or is killed, is not known yet."""
        self._failure = failure
        wanted = self._dump or self is _watches[-1]
        if wanted and self._saved is None and (path := self._save(failure)):
            say(f"a request for GPU memory failed. For why: bfc analyze {path}")

    def _on_sigterm(self) -> None:
        multiprocessing = sys.modules.get("multiprocessing")
        # That is how a pool ends its workers when all is well.
        is_routine = multiprocessing is not None and multiprocessing.current_process().daemon
        wanted = self._dump or (self is _watches[-1] and not is_routine)
        if not wanted or not self._can_record or self._fatal_failure(_ending.Ending()):
            return
        path = self._path("bfc-sigterm.pickle")
        if self._dump and self._saved and not _output_paths.is_stream(path):
            path = _output_paths.tagged(path, "sigterm")
        if self._write(path, _snapshot.take):
            say(f"SIGTERM came. The snapshot is in {path}")
            self._stopped = _entry(path, failed=False)

    def _end_block(self, error: BaseException | None) -> None:
        if failure := _failures.behind(error):
            self._failure = _failures.latest = failure
            if _notebook.shell():
                self._save(failure)  # The card follows the cell's traceback.
            elif entry := self._conclude(failure):
                _report.tell([entry])
        elif self._failure and self._failure.allocations is not None:
            self._failure.snapshot()  # While there is a history.
        elif self._can_record:
            data = self._final_snapshot = _snapshot.take()
            if self._dump and not self._stopped:
                self._write(self._path(), lambda: data)

    def _end(self, ending: _ending.Ending) -> None:
        if not self._is_running():
            return
        if failure := self._fatal_failure(ending):
            if entry := self._conclude(failure):
                _roll.submit(entry)
        elif self._stopped:
            if Path(str(self._stopped["path"])).is_file():
                _roll.submit(self._stopped)
        elif self._dump and self._can_record and not self._saved:
            self._write(self._path(), _snapshot.take)

    def _fatal_failure(self, ending: _ending.Ending) -> Failure | None:
        if ending.succeeded or _notebook.shell():
            return None
        failure = _failures.behind(ending.error)
        if failure or not isinstance(ending.error, SystemExit | None):
            return failure
        # A worker's error, or a test's, is caught and printed before the process exits.
        return self._failure if self._failure and self._failure.was_last_request() else None

    def _conclude(self, failure: Failure) -> _report.Entry | None:
        """Saves the failure that ends the job. Returns what to tell, unless that has been told."""
        if failure.explained:
            if self._dump:
                self._save(failure)
            return None
        failure.explained = True
        path = self._save(failure)
        if path and path.is_file() and failure.allocations is not None:
            return _entry(path)
        try:
            return _entry(path, text=str(failure.explain()))
        except (RuntimeError, MemoryError):
            return _entry(path, text=str(Failure(failure.message).explain()))

    def _save(self, failure: Failure) -> Path | None:
        if self._can_record and (self._saved is None or self._saved[0] is not failure):
            path = failure.file = self._path()
            self._saved = (failure, path if self._write(path, failure.snapshot) else None)
        return self._saved[1] if self._saved else None

    def _path(self, usual: str = "bfc-oom.pickle") -> Path:
        path = _output_paths.filled_in(self._dump) if self._dump else Path(usual).absolute()
        if not self._dump and rank() is not None:
            path = _output_paths.tagged(path, f"rank{rank()}")
        return _output_paths.claim(path, self._since)

    @staticmethod
    def _write(path: Path, snapshot: Callable[[], bytes]) -> bool:
        try:
            _snapshot.write(path, snapshot())
        except (OSError, RuntimeError, MemoryError) as problem:
            say(f"cannot save the snapshot: {problem}")
            return False
        return True


def _entry(path: Path | None, *, failed: bool = True, text: str | None = None) -> _report.Entry:
    file = str(path) if path else None
    return {"rank": rank(), "process": os.getpid(), "failed": failed, "path": file, "text": text}


def _running() -> list[Watch]:
    return [each for each in _watches if each._is_running()]


def _on_failure(failure: Failure) -> None:
    for each in _running():
        each._on_failure(failure)


def _after_failed_cell(error: BaseException) -> None:
    failure = _failures.behind(error)
    if failure is None or not (_running() or failure is _failures.latest):
        return
    try:
        for each in _running():
            each._failure = _failures.latest = failure
            if each._dump or each is _watches[-1]:
                each._save(failure)
        _notebook.show(failure.explain())
    except (OSError, RuntimeError, MemoryError) as problem:
        say(f"cannot explain the failure: {problem}")


def _update_peaks() -> None:
    if running := _running():
        with contextlib.suppress(RuntimeError):  # An allocator that keeps no statistics.
            peak = max(_snapshot.statistic("allocated_bytes", "all", "peak"))
            for each in running:
                each._peak = max(each._peak, peak)


@functools.cache
def _hook_once() -> None:
    def after_update(reset: Callable[..., None], *arguments: Any) -> None:
        _update_peaks()
        reset(*arguments)

    # Trainers reset the peak to measure their own stages.
    calls = sys.modules["torch"]._C
    for name in _PEAK_RESETS:
        if hasattr(calls, name):
            setattr(calls, name, functools.partial(after_update, getattr(calls, name)))
    if _notebook.shell():
        _notebook.after_failed_cell(_after_failed_cell)
