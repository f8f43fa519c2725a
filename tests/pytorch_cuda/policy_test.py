"""policy=pytorch against PyTorch's own allocator."""

import json
import pickle
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parent / "policy"
MIB = 1 << 20

EVERY_SETTING = [
    "expandable_segments:False",
    "max_split_size_mb:21",
    "max_split_size_mb:32,max_non_split_rounding_mb:50",
    "roundup_power2_divisions:4",
    "roundup_power2_divisions:[1:2,8:16,>:4],max_split_size_mb:64",
    "garbage_collection_threshold:0.5",
    "garbage_collection_threshold:0.5,per_process_memory_fraction:0.9",
    "garbage_collection_threshold:0.7,per_process_memory_fraction:0.8,max_split_size_mb:40",
    "expandable_segments:True",
    "expandable_segments:True,max_split_size_mb:32,roundup_power2_divisions:8",
    "expandable_segments:True,garbage_collection_threshold:0.5,per_process_memory_fraction:0.8",
]


@pytest.mark.parametrize(("seed", "card"), [(1, 500 * MIB), (2, 2048 * MIB)])
def test_random_work_lands_on_the_same_addresses(shell, seed, card):
    result = shell.call(
        sys.executable,
        SCRIPTS / "lockstep.py",
        str(seed),
        "2000",
        *EVERY_SETTING,
        env={"STAND_IN_BYTES": str(card)},
    )
    for met in json.loads(result.stdout):
        assert 0 < met["failures"] < 1000
        assert met["releases"] > 50


def test_a_snapshot_replays_from_its_own_pool_to_its_own_failure(shell):
    confs = [
        "expandable_segments:False",
        "max_split_size_mb:40,roundup_power2_divisions:4",
        "expandable_segments:True",
    ]
    result = shell.call(
        sys.executable, SCRIPTS / "record.py", *confs, env={"STAND_IN_BYTES": str(3072 * MIB)}
    )
    for number, allocated in enumerate(json.loads(result.stdout)):
        analysis = shell.bfc("analyze", f"{number}.pickle")
        replay = shell.bfc("replay", f"{number}.pickle", "--policy", "pytorch")
        assert replay["matched_addresses"] == analysis["traces"][0]["allocations"]
        assert replay["reports"][0]["bytes_in_use"] == allocated
        assert analysis["reports"][0]["bytes_in_use"] == allocated


@pytest.mark.parametrize("winner", [0, 1], ids=["older segment", "lower address"])
def test_a_replay_breaks_ties_as_the_snapshot_did(shell, winner):
    """A real driver gives falling addresses, where PyTorch's versions differ."""
    size = 20 * MIB
    addresses = [4 << 30, 2 << 30]
    steps = [(action, at) for at in addresses for action in ("segment_alloc", "alloc")]
    steps += [("free_completed", at) for at in addresses]
    steps += [("alloc", addresses[winner]), ("free_completed", addresses[winner])]
    snapshot = {
        "segments": [
            {"address": at, "total_size": size, "blocks": [{"size": size, "state": "inactive"}]}
            for at in addresses
        ],
        "device_traces": [[{"action": action, "addr": at, "size": size} for action, at in steps]],
    }
    (shell.directory / "ties.pickle").write_bytes(pickle.dumps(snapshot))
    assert shell.bfc("replay", "ties.pickle", "--policy", "pytorch")["matched_addresses"] == 3
