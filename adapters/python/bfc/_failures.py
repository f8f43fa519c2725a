"""Notices PyTorch's allocator running out, even if the script catches the error.

Nothing here keeps the error: its traceback would keep the tensors.
"""

import contextlib
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bfc import _module_names, _sigterm, _snapshot
from bfc._answer import Answer
from bfc._rank import say

# What CUDA's libraries say when they, and not PyTorch's allocator, find no memory.
_OTHER_FAILURES = ("CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
# A job that fails all the time, and goes on, spends at most this share of it on snapshots.
_SHARE_OF_TIME = 0.05
_QUICK_SECONDS = 0.02


@dataclass(eq=False)
class Failure:
    message: str
    # How many allocations came before it, or None if the allocator's history knows nothing of it.
    allocations: int | None = None
    traceback: str = ""
    data: bytes | None = None
    file: Path | None = None  # Where it was saved.
    explained: bool = False

    def snapshot(self) -> bytes:
        """If none was taken at the time, the command works back from the later events."""
        self.data = self.data or _snapshot.take(self.message)
        return self.data

    def explain(self) -> Answer:
        if self.allocations is None:
            return Answer(data=(self.traceback or self.message).encode(errors="replace"))
        return Answer(str(self.file or "-"), self.snapshot())

    def was_last_request(self) -> bool:
        return self.allocations == sum(_snapshot.allocations())


latest: Failure | None = None
_listener: Callable[[Failure], None] | None = None
_is_hooked = False
_count = 0
_next_snapshot = 0.0


def listen(listener: Callable[[Failure], None] | None) -> None:
    """Requires that PyTorch is recording.

    PyTorch's own observers cannot be removed, are not given the message, and also hear of the
    failures with which cuDNN tries out its algorithms. So this hooks the making of the error.
    """
    global _listener, _is_hooked, _count
    _listener, _count = listener, sum(_snapshot.statistic("num_ooms"))
    if _is_hooked:
        return
    error_type = sys.modules["torch"].cuda.OutOfMemoryError
    initialize = error_type.__init__

    def initialize_and_notice(error: BaseException, *arguments: Any, **options: Any) -> None:
        initialize(error, *arguments, **options)
        _notice(str(error))

    _module_names.hide_from_compiler(initialize_and_notice)
    error_type.__init__, _is_hooked = initialize_and_notice, True


def behind(error: BaseException | None) -> Failure | None:
    """Frameworks raise another error in its place, or print it and exit."""
    torch, seen = sys.modules.get("torch"), set()
    while torch and error is not None and id(error) not in seen:
        text = str(error)
        if latest and latest.message in text:
            return latest
        if isinstance(error, torch.cuda.OutOfMemoryError) or any(
            words in text for words in _OTHER_FAILURES
        ):
            return Failure(text, traceback="".join(traceback.format_exception(error)))
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return None


def _notice(message: str) -> None:
    global latest, _count, _next_snapshot
    if _listener is None:
        return
    with _sigterm.postponed():
        try:
            before, _count = _count, sum(_snapshot.statistic("num_ooms"))
            if _count in (before, 0):  # A copy of an error, or one that the script made up.
                return
            latest = Failure(message, sum(_snapshot.allocations()))
            if (began := time.monotonic()) >= _next_snapshot:
                with contextlib.suppress(MemoryError):
                    latest.snapshot()
                spent = time.monotonic() - began
                _next_snapshot = began + spent / _SHARE_OF_TIME if spent > _QUICK_SECONDS else 0
            _listener(latest)
        except Exception as problem:  # It would take the place of the script's own error.
            say(f"cannot save the snapshot: {problem}")
