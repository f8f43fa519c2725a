"""Calls back when this process ends: at exit, as a forked worker, or by SIGTERM."""

import atexit
import importlib
import opcode
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType

from bfc import _sigterm
from bfc._rank import say


@dataclass
class Ending:
    """What is known of it. Python tells an exit handler neither the status nor why it exits."""

    error: BaseException | None = None
    succeeded: bool = False
    signalled: bool = False  # SIGTERM came, whether or not the script handled it.


_ending = Ending()
_at_end: list[Callable[[Ending], None]] = []
_at_sigterm: list[Callable[[], None]] = []
_outermost: FrameType | None = None


def at_end(action: Callable[[Ending], None], *, last: bool = False) -> None:
    """The latest comes first. A forked child inherits none."""
    global _outermost
    workers = sys.modules.get("multiprocessing")
    if workers and workers.parent_process() and workers.get_start_method(True) != "spawn":
        # A forked worker leaves by os._exit.
        importlib.import_module("multiprocessing.util").Finalize(None, _finish, exitpriority=-100)
    if action not in _at_end:
        _at_end.insert(0 if last else len(_at_end), action)
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame is not None:
        _outermost, frame = frame, frame.f_back


def at_sigterm(action: Callable[[], None] | None = None) -> None:
    """From now on, a SIGTERM that kills also counts as the end. `action` is called only once."""
    if action:
        _at_sigterm.append(action)
    _sigterm.guard(_on_sigterm)


def cancel(*actions: object) -> None:
    _at_end[:] = [action for action in _at_end if action not in actions]
    _at_sigterm[:] = [action for action in _at_sigterm if action not in actions]


def note(error: BaseException | None) -> None:
    """How the script ended, from a caller that saw it."""
    _ending.succeeded = error is None or isinstance(error, SystemExit) and error.code in (0, None)
    cause = error.__cause__ if isinstance(error, SystemExit) else None
    _ending.error = None if _ending.succeeded else cause or error


def _on_sigterm(fatal: bool) -> None:
    _ending.signalled = True
    while _at_sigterm:
        _attempt(_at_sigterm.pop())
    if fatal:
        _call_back()


@atexit.register
def _finish() -> None:
    global _outermost
    with _sigterm.postponed():
        _at_sigterm.clear()
        if not _ending.succeeded and _ending.error is None:
            _ending.succeeded = _has_returned(_outermost)
            if not _ending.succeeded:
                _ending.error = sys.exc_info()[1] or getattr(sys, "last_value", None)
        _call_back()
    # These would keep the script's variables alive, and the files among them unflushed.
    _ending.error = _outermost = None
    _sigterm.release()


def _has_returned(frame: FrameType | None) -> bool:
    return frame is not None and "RETURN" in opcode.opname[frame.f_code.co_code[frame.f_lasti]]


def _call_back() -> None:
    while _at_end:
        _attempt(lambda: _at_end.pop()(_ending))


def _attempt(action: Callable[[], None]) -> None:
    try:
        action()
    except Exception as error:
        say(str(error) or repr(error))


def _forget() -> None:
    global _ending
    _ending = Ending()
    _at_end.clear()
    _at_sigterm.clear()


os.register_at_fork(after_in_child=_forget)
