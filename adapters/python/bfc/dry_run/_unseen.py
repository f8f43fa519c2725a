"""Finds evaluation that a script has yet to reach, as it often needs more than training does."""

import linecache
import re
import sys
from types import CodeType
from typing import Any

from bfc.dry_run import _frames

_EVALUATES = re.compile(
    r"(?!\s*def )[^#'\"]*(no_grad|inference_mode|\.eval|evaluat\w*|validat\w*|\.generate)\("
)
_TOOL = 4  # Python assigns this one to nobody.
_monitoring: Any = getattr(sys, "monitoring", None)  # From Python 3.12.
_reached: set[tuple[str, int]] = set()


def follow() -> None:
    """Each function and each of the user's lines reports once, and then runs at full speed."""
    if _monitoring is None:
        return

    def on_start(code: CodeType, _: int) -> Any:
        if "-packages/" not in code.co_filename:
            _monitoring.set_local_events(_TOOL, code, _monitoring.events.LINE)
        return _monitoring.DISABLE

    def on_line(code: CodeType, line: int) -> Any:
        _reached.add((code.co_filename, line))
        return _monitoring.DISABLE

    _monitoring.use_tool_id(_TOOL, "bfc")
    _monitoring.register_callback(_TOOL, _monitoring.events.PY_START, on_start)
    _monitoring.register_callback(_TOOL, _monitoring.events.LINE, on_line)
    _monitoring.set_events(_TOOL, _monitoring.events.PY_START)


def evaluation() -> str | None:
    """Its line, in one of the user's functions that the main thread is in."""
    for frame in _frames.stack(None) if _monitoring else []:
        file = frame.f_code.co_filename
        for _, _, line in frame.f_code.co_lines() if _frames.is_users(file) else []:
            source = linecache.getline(file, line or 0)
            if line and (file, line) not in _reached and _EVALUATES.match(source):
                return _frames.first_of_user([(file, line)])
    return None
