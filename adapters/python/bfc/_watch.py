"""`bfc run --watch`: records PyTorch's own CUDA allocator, and explains its failure."""

import contextlib
import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from bfc import _output_paths
from bfc._import_hook import after_import
from bfc._native import PACKAGE

USUAL_EVENTS = 200_000
# docs/python.md says how these were measured.
_MICROSECONDS_PER_ALLOCATION = 2
_BYTES_PER_EVENT = 240
# What CUDA's libraries say when they, and not PyTorch's allocator, find no memory.
_OTHER_FAILURES = ("CUDA error: out of memory", "_STATUS_ALLOC_FAILED")


@contextlib.contextmanager
def watching(dump: Path | None, events: int | None) -> Iterator[None]:
    """Around the script. However that ends, it ends the same with this."""
    watch = _Watch(dump, events or USUAL_EVENTS)
    after_import("torch", watch.await_cuda)
    try:
        yield
    except BaseException as error:
        succeeded = isinstance(error, SystemExit) and error.code in (0, None)
        watch.finish(None if succeeded else error)
        raise
    watch.finish(None)


class _Watch:
    def __init__(self, dump: Path | None, events: int) -> None:
        self._dump = dump
        self._events = events
        self._process = os.getpid()
        self._cuda_started = False
        self._recording = False

    def await_cuda(self) -> None:
        # Starting CUDA now would come before the script has chosen its devices.
        importlib.import_module("torch").cuda._lazy_call(self._record)

    def _record(self) -> None:
        self._cuda_started = True
        try:
            # C++ frames can take a minute to name, and the stacks of frees are of no use.
            sys.modules["torch"].cuda.memory._record_memory_history(
                stacks="python", context="alloc", max_entries=self._events
            )
        except (RuntimeError, TypeError) as error:
            _say(f"this PyTorch cannot record its allocator, so nothing is watched: {error}")
            return
        self._recording = True
        _say(
            f"watching PyTorch's allocator, for about {_MICROSECONDS_PER_ALLOCATION} ms a step per "
            f"1,000 allocations. The last {self._events:,} events are kept, in about "
            f"{max(1, self._events * _BYTES_PER_EVENT >> 20)} MiB of host memory."
        )

    def finish(self, error: BaseException | None) -> None:
        if os.getpid() != self._process:
            return
        if not self._cuda_started and error is None:
            _say("this process never used a GPU through PyTorch, so there was nothing to watch")
        if not self._recording:
            return
        failure = _failure_behind(error)
        try:
            if failure is not None:
                self._explain(failure)
            elif self._dump:
                _write_snapshot(self._dump)
        except (OSError, RuntimeError, MemoryError) as problem:
            _say(f"cannot save the snapshot: {problem}")
            if failure is not None:
                _say(f"from the message alone:\n\n{_analyze('-', str(failure))}")

    def _explain(self, failure: BaseException) -> None:
        path = self._dump or _output_paths.claim(_usual_path())
        _write_snapshot(path)
        # A snapshot knows only of the allocator's own failures, and a pipe cannot be read back.
        if _is_allocators(failure) and path.is_file():
            text = _analyze(str(path))
        else:
            text = _analyze("-", str(failure))
        sys.stdout.flush()
        _say(
            f"the job ran out of memory.\n\n{text}\nThe snapshot is in {path}. `bfc view` draws it."
        )


def _usual_path() -> Path:
    path, rank = Path("bfc-oom.pickle").absolute(), _output_paths.rank()
    return path if rank is None else _output_paths.tagged(path, f"rank{rank}")


def _is_allocators(error: BaseException) -> bool:
    return isinstance(error, sys.modules["torch"].cuda.OutOfMemoryError)


def _failure_behind(error: BaseException | None) -> BaseException | None:
    """Frameworks raise another error in its place, or print it and exit."""
    seen = set()
    while error is not None and id(error) not in seen:
        if _is_allocators(error) or any(words in str(error) for words in _OTHER_FAILURES):
            return error
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return None


def _write_snapshot(path: Path) -> None:
    data = pickle.dumps(sys.modules["torch"].cuda.memory._snapshot())
    if _output_paths.is_stream(path):
        path.write_bytes(data)
        return
    path = path.resolve()
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _analyze(file: str, text: str = "") -> str:
    command = [str(PACKAGE / "bin" / "bfc"), "analyze", file]
    done = subprocess.run(
        command, input=text, capture_output=True, text=True, errors="replace", check=False
    )
    return done.stdout + done.stderr


def _say(text: str) -> None:
    # One write, or the lines of ranks would mix.
    rank = _output_paths.rank()
    sys.stderr.write(f"bfc{'' if rank is None else f' (rank {rank})'}: {text}\n")
