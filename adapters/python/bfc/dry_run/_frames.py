"""Where in the script something happens."""

import functools
import os
import sys
import sysconfig
import threading
from collections.abc import Iterable
from types import FrameType
from typing import Any

from bfc._native import PACKAGE

_LIBRARIES = (sysconfig.get_path("stdlib"), str(PACKAGE), "<", os.environ.get("BFC_SCRATCH", "<"))


def stack(frame: FrameType | None) -> list[FrameType]:
    """Innermost first. Autograd's thread has none, and works for the main thread."""
    frame = frame or sys._current_frames().get(threading.main_thread().ident or 0)
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames


@functools.cache
def is_users(file: str) -> bool:
    # These may be installed from a checkout.
    packages = (sys.modules.get(name) for name in ("torch", "transformers", "accelerate", "peft"))
    folders = [f"{folder}/" for package in packages for folder in getattr(package, "__path__", [])]
    return not file.startswith((*_LIBRARIES, *folders)) and "-packages/" not in file


def users_line(frames: Iterable[FrameType]) -> str:
    return first_of_user((frame.f_code.co_filename, frame.f_lineno) for frame in frames)


def first_of_user(places: Iterable[tuple[str, int]]) -> str:
    """As in `train.py:29`. A program that is installed has only its innermost line."""
    innermost = ""
    for file, line in places:
        if is_users(file):
            return f"{os.path.basename(file)}:{line}"
        innermost = innermost or f"{os.path.basename(file)}:{line}"
    return innermost


def variable(frame: FrameType, name: str) -> Any:
    """A local variable of a library's function, or None."""
    if name not in frame.f_code.co_varnames + frame.f_code.co_cellvars:
        return None
    variables = frame.f_locals
    value = variables.get(name)
    # Before Python 3.13 this is a copy, which would keep tensors alive as long as the frame.
    if sys.version_info < (3, 13):
        variables.clear()
    return value
