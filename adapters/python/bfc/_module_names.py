"""Marks each allocation with the module that was running, such as model.layers.3.mlp.

Python reports the calls of one function, `Module._call_impl`, and PyTorch keeps a text with each
event. Forward hooks would cost several times as much, and torch.compile would see them.
"""

import contextlib
import sys
import threading
import weakref
from collections.abc import Callable
from types import CodeType
from typing import Any

# The file of a frame that holds a module's name. It counts as PyTorch's own, so only
# dump/analysis/modules.cc makes anything of it.
_FILE = "/torch/nn/Module.py"
_MARK = "module "
_UNASSIGNED_TOOLS = (4, 3)

_monitoring: Any = getattr(sys, "monitoring", None)
_tool: int | None = None
_marks: dict[int, str] = {}  # By the module's id.


class _Callers(threading.local):
    def __init__(self) -> None:
        self.marks: list[str] = []


def start() -> None:
    """Does nothing before Python 3.12 or PyTorch 2.10."""
    global _tool
    torch = sys.modules["torch"]
    if _monitoring is None or _tool is not None or not hasattr(torch._C, "_cuda_setMemoryMetadata"):
        return
    get_mark, set_mark = torch._C._cuda_getMemoryMetadata, torch._C._cuda_setMemoryMetadata
    call, callers = torch.nn.Module._call_impl.__code__, _Callers()

    def enter(code: CodeType, offset: int) -> None:
        callers.marks.append(outer := get_mark())
        if outer and not outer.startswith(_MARK):  # The script's own text.
            return
        module = sys._getframe(1).f_locals.get("self")
        if not outer and id(module) not in _marks:
            _name_tree(module)
        set_mark(_marks.get(id(module), outer))

    def leave(code: CodeType, offset: int, result: object) -> None:
        if code is call and callers.marks:
            set_mark(callers.marks.pop())

    tool = next((tool for tool in _UNASSIGNED_TOOLS if _monitoring.get_tool(tool) is None), None)
    if tool is None or not hide_from_compiler(enter, leave):
        return
    events, _tool = _monitoring.events, tool
    _monitoring.use_tool_id(tool, "bfc")
    _monitoring.register_callback(tool, events.PY_START, enter)
    _monitoring.register_callback(tool, events.PY_RETURN, leave)
    _monitoring.register_callback(tool, events.PY_UNWIND, leave)
    _monitoring.set_local_events(tool, call, events.PY_START | events.PY_RETURN)
    _monitoring.set_events(tool, events.PY_UNWIND)  # It cannot be had for one function.


def stop() -> None:
    global _tool
    if _tool is None:
        return
    torch = sys.modules["torch"]
    _monitoring.set_events(_tool, 0)
    _monitoring.set_local_events(_tool, torch.nn.Module._call_impl.__code__, 0)
    _monitoring.free_tool_id(_tool)
    _tool = None
    if torch._C._cuda_getMemoryMetadata().startswith(_MARK):
        torch._C._cuda_setMemoryMetadata("")


def hide_from_compiler(*functions: Callable[..., None]) -> bool:
    """torch.compile takes up any function that is called beneath it. Returns whether it worked."""
    try:
        frames = sys.modules["torch"]._C._dynamo.eval_frame
        skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
        for function in functions:
            frames.set_code_exec_strategy(function.__code__, skip)
    except (AttributeError, TypeError):
        return False
    return True


def _name_tree(root: Any) -> None:
    kind = type(root).__name__
    with contextlib.suppress(Exception):  # The script's own code may run here.
        for name, module in root.named_modules():
            if id(module) not in _marks:
                weakref.finalize(module, _marks.pop, id(module), None)
            says_little = not name or name[0].isdigit()
            _marks[id(module)] = _MARK + (f"{kind}.{name}".rstrip(".") if says_little else name)


def add_to(snapshot: dict[str, Any]) -> None:
    """Turns each mark into a frame within the module's call, for the event and its block."""
    frames: dict[str, dict[str, Any]] = {}
    latest: dict[int, dict[str, Any] | None] = {}  # By address.
    for trace in snapshot["device_traces"]:
        for entry in trace:
            mark, frame = entry.get("user_metadata", ""), None
            if mark.startswith(_MARK):
                name = mark.removeprefix(_MARK)
                frame = frames.setdefault(mark, {"filename": _FILE, "line": 0, "name": name})
                entry["user_metadata"] = ""
            if entry["action"] == "alloc":
                latest[entry["addr"]] = frame
                _add(frame, entry)
    for segment in snapshot["segments"]:
        for block in segment["blocks"]:
            _add(latest.get(block.get("address")), block)


def _add(frame: dict[str, Any] | None, holder: dict[str, Any]) -> None:
    frames = holder.get("frames", ()) if frame else ()
    for place, outer in enumerate(frames):
        if outer["name"] == "_call_impl":
            holder["frames"] = [*frames[:place], frame, *frames[place:]]  # The list may be shared.
            return
