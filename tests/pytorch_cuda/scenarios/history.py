"""Snapshots, the history and its listeners."""

import ctypes
import itertools
import time
from typing import Any

import torch
from torch.cuda import _memory_viz

from scenarios import GIB, MIB, blocks, fits, probe, scenario, take

HOLDS = {"segment_alloc": 1, "segment_map": 1, "segment_free": -1, "segment_unmap": -1}


def entries(snapshot: Any) -> list[Any]:
    return [entry for entry in snapshot["device_traces"][0] if entry["action"] not in HOLDS]


def functions(item: Any) -> list[str]:
    frames = item.get("frames", [])
    return [frame["name"] for frame in frames if "scenarios" in frame["filename"]]


def check_segments(snapshot: Any) -> None:
    """Blocks tile them, and undoing the history, as memory_viz does, leaves none."""
    stats = torch.cuda.memory_stats()
    segments = snapshot["segments"]
    assert sum(s["total_size"] for s in segments) == stats["reserved_bytes.all.current"]
    assert sum(s["allocated_size"] for s in segments) == stats["allocated_bytes.all.current"]
    for segment in segments:
        sizes = (block["size"] for block in segment["blocks"])
        *starts, end = itertools.accumulate(sizes, initial=segment["address"])
        assert starts == [block["address"] for block in segment["blocks"]]
        assert end == segment["address"] + segment["total_size"]

    def pages(address: int, size: int) -> set[int]:
        return set(range(address, address + size, MIB))

    held = set().union(*(pages(s["address"], s["total_size"]) for s in segments))
    for entry in reversed(snapshot["device_traces"][0]):
        if sign := HOLDS.get(entry["action"]):
            changed = pages(entry["addr"], entry["size"])
            assert changed <= held if sign > 0 else not changed & held
            held ^= changed
    assert not held


@scenario
def snapshot() -> Any:
    torch.cuda.memory._record_memory_history(stacks="python")
    started = time.time()
    kept = [take(size) for size in (1000, 4 * MIB, 100 * MIB, 30 * MIB)]
    del kept[2]
    torch.cuda.empty_cache()
    torch.cuda.memory._set_memory_metadata("a note")
    with torch.profiler.record_function("a scope"):
        fits(9 * GIB)
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        kept[0].fill_(1)
    kept.pop(0).record_stream(side)
    taken = torch.cuda.memory._snapshot()
    check_segments(taken)
    assert all(started - 1 < e["time_us"] / 1e6 < time.time() + 1 for e in entries(taken))
    assert "a note" not in _memory_viz.segsum(taken) and _memory_viz.trace(taken)
    assert _memory_viz.trace_plot(taken) and _memory_viz.segment_plot(taken)
    live = [b for s in taken["segments"] for b in s["blocks"] if b["state"] == "active_allocated"]
    return {
        "keys": [sorted(part) for part in (taken, taken["segments"][0], live[0])],
        "settings": sorted(taken["allocator_settings"]),
        "devices": len(taken["device_traces"]),
        "blocks": blocks(taken["segments"]),
        "stacks": [functions(block) for block in live],
        "entries": [
            [e["action"], e["size"], functions(e), e["user_metadata"], e["compile_context"]]
            for e in entries(taken)
        ],
        "scopes": [[a["name"], a["stage"]] for a in taken["external_annotations"]],
    }


@scenario
def snapshot_of_a_card_that_is_nearly_full() -> Any:
    torch.cuda.memory._record_memory_history(context=None)
    kept = [take(1000 * MIB) for _ in range(7)]
    del kept[::2]
    kept.append(take(3 * GIB) if fits(3 * GIB) else None)
    check_segments(torch.cuda.memory._snapshot())


@scenario
def history_settings() -> Any:
    def seen() -> Any:
        found = entries(torch.cuda.memory._snapshot())
        return [torch._C._cuda_isHistoryEnabled(), [[e["action"], functions(e)] for e in found]]

    results = []
    settings: list[dict[str, Any]] = [
        {"max_entries": 2},
        {"context": "state", "clear_history": True},
        {"context": "alloc"},
        {"enabled": None},
    ]
    take(1)
    for setting in settings:
        torch.cuda.memory._record_memory_history(stacks="python", **setting)
        take(1)
        results.append(seen())
    return results


@scenario
def trace_tracker() -> Any:
    take(1)
    torch.cuda.empty_cache()
    totals = (ctypes.c_int64 * 9)()
    probe().attach_tracker(totals)
    take(1000), take(50 * MIB)
    reserved = torch.cuda.memory_reserved()
    torch.cuda.empty_cache()
    allocs, requested, completed, made, freed, mapped, unmapped, _, _ = totals
    return [allocs, requested, completed, made + mapped == reserved == freed + unmapped]


@scenario
def sanitizer() -> Any:
    from torch.cuda import _gpu_trace

    made: list[int] = []
    freed: list[int] = []
    torch._C._activate_gpu_trace()
    _gpu_trace.register_callback_for_memory_allocation(made.append)
    _gpu_trace.register_callback_for_memory_deallocation(freed.append)
    address = take(1).data_ptr()
    assert made == freed == [address]
