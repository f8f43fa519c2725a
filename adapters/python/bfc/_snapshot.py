"""PyTorch's own memory history, and snapshots of it."""

import pickle
import sys
from pathlib import Path
from typing import Any

from bfc import _module_names, _notebook, _output_paths

USUAL_EVENTS = 200_000

# Each GPU's count of allocations when our recording began, and how many events it keeps.
_recording: tuple[list[int], int] | None = None


def cuda_has_started() -> bool:
    # While PyTorch makes its queued calls it does not count as started, and those include ours.
    cuda = sys.modules.get("torch.cuda")
    return cuda is not None and (_recording is not None or bool(cuda.is_initialized()))


def statistic(*keys: str) -> list[int]:
    """For each GPU. It opens none."""
    calls = sys.modules["torch"]._C
    values = [calls._cuda_memoryStats(device) for device in range(calls._cuda_getDeviceCount())]
    for key in keys:
        values = [value[key] for value in values]
    return values


def allocations() -> list[int]:
    return statistic("allocation", "all", "allocated")


def record(events: int = USUAL_EVENTS) -> bool:
    """Returns false, and changes nothing, if PyTorch is recording already. Requires CUDA."""
    global _recording
    torch = sys.modules["torch"]
    if torch._C._cuda_isHistoryEnabled():
        return False
    # C++ frames can take a minute to name, and the stacks of frees are of no use.
    torch.cuda.memory._record_memory_history(stacks="python", context="alloc", max_entries=events)
    _recording = (allocations(), events)
    _module_names.start()
    return True


def stop() -> None:
    global _recording
    _recording = None
    _module_names.stop()
    sys.modules["torch"].cuda.memory._record_memory_history(None)


def take(message: str | None = None) -> bytes:
    """Pickled. `message` is that of the last failure: only it tells of other processes."""
    made = allocations() if _recording else []
    snapshot = sys.modules["torch"].cuda.memory._snapshot()
    notes: dict[str, Any] = {"message": message} if message else {}
    if _recording:
        before, events = _recording
        traces = snapshot["device_traces"]
        if all(len(trace) <= events for trace in traces):  # Else the script has other settings.
            notes["events_dropped"] = any(
                len(trace) == events or sum(e["action"] == "alloc" for e in trace) < now - then
                for trace, now, then in zip(traces, made, before, strict=False)
            )
    _module_names.add_to(snapshot)
    _notebook.name_cells(snapshot)
    return pickle.dumps({**snapshot, "bfc": notes})


def write(path: Path, data: bytes) -> None:
    """Whole or not at all."""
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
