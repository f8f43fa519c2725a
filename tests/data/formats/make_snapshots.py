"""Writes one small, invented PyTorch snapshot in each pickle protocol that bfc reads."""

import pickle
from pathlib import Path
from typing import Any

MIB = 1 << 20
BASE = 0x7F0000000000
LINEAR = {"filename": "site-packages/torch/nn/modules/linear.py", "line": 125, "name": "forward"}
MODEL = {"filename": "src\\model.py", "line": 39, "name": "attention"}
UNWIND = {"filename": "??", "line": 0, "name": "torch::unwind::unwind()"}
EMPTY = {"filename": "??", "line": 0, "name": "at::_ops::empty_memory_format::call(long)"}
BACKWARD = {"filename": "??", "line": 0, "name": "torch::autograd::generated::MmBackward0::apply()"}
FORWARD_STACK = [UNWIND, LINEAR, MODEL]


def block(offset: int, size: int, requested: int, state: str, frames: list[Any]) -> dict[str, Any]:
    return {
        "address": BASE + offset * MIB,
        "size": size * MIB,
        "requested_size": requested,
        "state": state,
        "frames": frames,
    }


def entry(action: str, offset: int, size: int, time: int, frames: list[Any]) -> dict[str, Any]:
    address = BASE + offset * MIB
    return {"action": action, "addr": address, "size": size, "time_us": time, "frames": frames}


SNAPSHOT = {
    "segments": [
        {
            "device": 1,
            "address": BASE,
            "total_size": 20 * MIB,
            "stream": 0,
            "segment_pool_id": (0, 0),
            "is_expandable": False,
            "blocks": [
                block(0, 4, 4 * MIB - 100, "active_allocated", []),
                block(4, 6, 6 * MIB, "active_allocated", FORWARD_STACK),
                block(10, 2, 2 * MIB, "active_pending_free", [UNWIND, EMPTY, BACKWARD]),
                block(12, 8, 12345, "inactive", []),
            ],
        }
    ],
    "device_traces": [
        [],
        [
            entry("alloc", 4, 6 * MIB, 10, FORWARD_STACK),
            entry("free_requested", 12, 8 * MIB, 20, []),
            entry("free_completed", 12, 8 * MIB, 20, []),
            entry("alloc", 10, 2 * MIB, 40, [UNWIND, EMPTY, BACKWARD]),
            entry("free_requested", 10, 2 * MIB, 50, []),
        ],
    ],
    "allocator_settings": {"max_split_size": -1, "garbage_collection_threshold": 0.0, "x": None},
    "external_annotations": [
        {"stage": "START", "name": "Optimizer.step#SGD.step", "device": 1, "time_us": 25},
        {"stage": "END", "name": "Optimizer.step#SGD.step", "device": 1, "time_us": 30},
    ],
}

for protocol in range(2, 6):
    path = Path(__file__).with_name(f"snapshot.protocol{protocol}.pickle")
    path.write_bytes(pickle.dumps(SNAPSHOT, protocol))
