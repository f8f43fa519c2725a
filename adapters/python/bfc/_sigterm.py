"""Does something at SIGTERM, and then lets the signal do what it would have done.

The script goes on setting and reading its own handler, and never sees this one.
"""

import _thread
import contextlib
import ctypes
import importlib
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from bfc._native import library

# `signal` looks these two up at each call, so they serve `from signal import signal` too.
_primitives: Any = importlib.import_module("_signal")
_set_handler, _get_handler = _primitives.signal, _primitives.getsignal
_real_handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))

_MAIN_THREADS_HEAD_START_SECONDS = 0.5

_action: Callable[[bool], None] | None = None
_scripts_handler: Any = None
_lock = threading.RLock()
_saver: int | None = None
_postponed = False


def guard(action: Callable[[bool], None]) -> None:
    """`action` is told whether the process is about to die, and may be called twice a signal."""
    global _action
    if _action or threading.current_thread() is not threading.main_thread():
        return
    handler = _get_handler(signal.SIGTERM)
    # One that was installed from C could not be called in turn.
    if handler is None or (handler == signal.SIG_DFL and _real_handler(signal.SIGTERM)):
        return
    _action = action
    _primitives.signal, _primitives.getsignal = _set_for_script, _get_for_script
    _set_for_script(signal.SIGTERM, handler)
    _thread.start_new_thread(_stand_by, ())


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """One thread saves at a time, and the signal waits for it."""
    global _saver, _postponed
    if _saver == threading.get_ident():
        yield
        return
    with _lock:
        _saver = threading.get_ident()
        library.bfc_python_set_saving(True)
        try:
            yield
        finally:
            library.bfc_python_set_saving(False)
            _saver = None
            arrived, _postponed = _postponed, False
    if arrived:
        _handle(signal.SIGTERM, None)


def _get_for_script(number: int) -> Any:
    handler = _get_handler(number)
    return _scripts_handler if handler is _handle else handler


def _set_for_script(number: int, handler: Any) -> Any:
    global _scripts_handler
    previous = _get_for_script(number)
    if number == signal.SIGTERM and _action and (callable(handler) or handler == signal.SIG_DFL):
        _set_handler(number, _handle)
        _scripts_handler = handler
        library.bfc_python_wrap_sigterm(not callable(handler))
    else:
        _set_handler(number, handler)
    return previous


def _handle(number: int, frame: FrameType | None) -> None:
    global _postponed
    if _saver == threading.get_ident():
        _postponed = True
        return
    handler = _scripts_handler
    _act(fatal=not callable(handler))
    if callable(handler):
        handler(number, frame)


def _stand_by() -> None:
    """For a main thread that is stuck in a call."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    while True:
        fatal = library.bfc_python_await_sigterm()
        time.sleep(_MAIN_THREADS_HEAD_START_SECONDS)
        _act(bool(fatal))


def _act(fatal: bool) -> None:
    with postponed():
        try:
            if _action:
                _action(fatal)
        finally:
            if fatal:
                library.bfc_python_die_of_sigterm()


def release() -> None:
    """Hands the signal back to the script. Requires the main thread."""
    global _action, _scripts_handler, _lock, _saver, _postponed
    if _get_handler(signal.SIGTERM) is _handle:
        _set_handler(signal.SIGTERM, _scripts_handler)
    _action = _scripts_handler = _saver = None
    _lock, _postponed = threading.RLock(), False


os.register_at_fork(after_in_child=release)
