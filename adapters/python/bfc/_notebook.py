"""What is different under IPython, where an error ends a cell and not the process."""

import sys
from collections.abc import Callable
from typing import Any


def shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if hasattr(ipython, "get_ipython") and ipython else None


def after_failed_cell(action: Callable[[BaseException], None]) -> None:
    def after_cell(result: Any) -> None:
        if result is not None and result.error_in_exec is not None:
            action(result.error_in_exec)

    shell().events.register("post_run_cell", after_cell)


def show(answer: object) -> None:
    sys.modules["IPython.display"].display(answer)


def name_cells(snapshot: dict[str, Any]) -> None:
    """A kernel names each cell's file after a hash of its text. This makes it "<In[3]>"."""
    label_of = getattr(getattr(shell(), "compile", None), "format_code_name", None)
    if label_of is None:
        return
    holders = [block for segment in snapshot["segments"] for block in segment["blocks"]]
    holders += [entry for trace in snapshot["device_traces"] for entry in trace]
    frames = {id(frame): frame for holder in holders for frame in holder.get("frames", ())}
    for frame in frames.values():
        if label := label_of(frame["filename"]):
            frame["filename"] = f"<{label[1]}>"
