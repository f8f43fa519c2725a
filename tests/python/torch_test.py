"""PyTorch's CPU tensors in an allocator. Importing PyTorch is slow, so most share this process."""

import csv
import json
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bfc
import numpy as np
import pytest
import torch
from conftest import Shell

MIB = 1 << 20


def installed(options: str = "") -> bfc.Allocator:
    allocator = bfc.Allocator(options)
    bfc.torch.install(allocator)
    return allocator


def allocations_in(trace: Path) -> list[dict[str, str]]:
    with trace.open() as rows:
        return [row for row in csv.DictReader(rows) if row["op"] == "a"]


@pytest.fixture(autouse=True)
def leave_no_limit_behind() -> Iterator[None]:
    yield
    installed()


def test_tensors_are_backed_copied_resized_and_freed() -> None:
    allocator = installed()
    tensor = torch.full((MIB,), 3, dtype=torch.uint8)
    assert allocator.stats()["requested_bytes"] == MIB
    assert torch.empty(0).data_ptr() == 0
    copy = tensor._lazy_clone()
    copy += 1
    tensor.resize_(2 * MIB)
    assert allocator.stats()["requested_bytes"] == 3 * MIB
    assert tensor[MIB - 1] == 3 and copy[MIB - 1] == 4
    del tensor, copy
    assert allocator.stats()["bytes_in_use"] == 0


def test_tensors_return_to_the_allocator_that_made_them() -> None:
    first = installed()
    tensor = torch.ones(MIB)
    second = installed()
    del tensor
    assert first.stats()["frees"] == 1 and second.stats()["frees"] == 0


def test_out_of_memory_is_explained_and_the_program_goes_on() -> None:
    allocator = installed("limit=8MiB")
    held = torch.ones(6 * MIB, dtype=torch.uint8)
    with pytest.raises(torch.OutOfMemoryError, match=r"bfc: out of memory.*6(\.0+)? MiB"):
        held + 1
    del held
    assert torch.ones(7 * MIB, dtype=torch.uint8).all()
    assert allocator.stats()["failed_allocations"] == 1


def test_out_of_memory_has_the_words_that_batch_finders_look_for() -> None:
    installed("limit=8MiB")
    with pytest.raises(torch.OutOfMemoryError) as failure:
        torch.empty(9 * MIB, dtype=torch.uint8)
    (message,) = failure.value.args
    assert " out of memory." in message and "DefaultCPUAllocator: can't allocate memory" in message
    assert f"request={9 * MIB} in_use=0 pool=0 largest_free=0 limit={8 * MIB} page=" in message


def test_out_of_memory_in_backward_leaves_later_names_right(tmp_path: Path) -> None:
    allocator = installed("limit=6MiB")
    weights = torch.ones(MIB, requires_grad=True)
    with pytest.raises(torch.OutOfMemoryError):
        weights.sum().backward()
    with allocator.record(tmp_path / "trace.csv"):
        torch.arange(100)
    assert {row["name"] for row in allocations_in(tmp_path / "trace.csv")} == {"aten::arange"}


def test_names_are_operators_and_steps_follow_the_optimizer(tmp_path: Path) -> None:
    class Wrapper(torch.optim.SGD):
        def step(self) -> None:
            inner.step()

    model = torch.nn.Linear(64, 64)
    inner = torch.optim.SGD(model.parameters())
    optimizer = Wrapper(model.parameters())
    allocator = installed()
    bfc.numpy.install(allocator)
    with allocator.record(tmp_path / "trace.csv"):
        for _ in range(3):
            with torch.profiler.record_function("a scope of the user's"):
                model(torch.from_numpy(np.empty((8, 64), np.float32))).relu().sum().backward()
            optimizer.step()
    rows = allocations_in(tmp_path / "trace.csv")
    first = int(rows[0]["step"])
    for name in ("numpy", "aten::linear", "aten::relu", "AddmmBackward0"):
        assert {int(row["step"]) - first for row in rows if row["name"] == name} == {0, 1, 2}, name


def test_the_profiler_still_sees_memory() -> None:
    installed()
    with torch.profiler.profile(profile_memory=True) as profile:
        torch.empty(MIB, dtype=torch.uint8)
    usage = {event.key: event.cpu_memory_usage for event in profile.key_averages()}
    assert (usage["aten::empty"], usage["[memory]"]) == (MIB, -MIB)


def test_threads_free_each_others_tensors() -> None:
    allocator = installed()
    with ThreadPoolExecutor(4) as pool:
        tensors = list(pool.map(lambda n: torch.full((n + 1,), n), range(2000)))
        assert all(
            pool.map(lambda _: bool(((t := tensors.pop()) == len(t) - 1).all()), range(2000))
        )
    assert allocator.stats()["bytes_in_use"] == 0 and allocator.stats()["frees"] >= 2000


class Scribbler(torch.utils.data.Dataset):
    def __init__(self) -> None:
        self.shared_by_fork = torch.zeros(1000)

    def __len__(self) -> int:
        return 8

    def __getitem__(self, index: int) -> torch.Tensor:
        self.shared_by_fork += 1
        return torch.from_numpy(np.full(77_777, index, np.uint8)).clone()


def test_dataloader_workers_fork_while_a_thread_allocates(tmp_path: Path, shell: Shell) -> None:
    allocator = installed()
    bfc.numpy.install(allocator)
    dataset = Scribbler()
    stop = threading.Event()

    def churn() -> None:
        while not stop.is_set():
            torch.empty(1000)
            time.sleep(0)

    loader = torch.utils.data.DataLoader(
        dataset, 2, num_workers=2, multiprocessing_context="fork", timeout=60
    )
    with allocator.record(tmp_path / "trace.csv"), ThreadPoolExecutor() as pool:
        pool.submit(churn)
        try:
            for _ in range(5):
                assert [int(row[-1]) for batch in loader for row in batch] == list(range(8))
        finally:
            stop.set()
    assert not dataset.shared_by_fork.any()
    assert "77777" not in {row["bytes"] for row in allocations_in(tmp_path / "trace.csv")}
    assert shell.bfc("replay", "trace.csv")["allocations"] > 0


def test_buffers_older_and_younger_than_the_allocator_object(shell: Shell) -> None:
    result = shell.python("""
        import ctypes, gc, numpy as np, torch, bfc
        # oneDNN frees through whichever allocator is current by then.
        older = [torch.ones(1 << 20), torch.ones(1 << 22).to_mkldnn()]
        allocator = bfc.Allocator()
        bfc.torch.install(allocator), bfc.numpy.install(allocator)
        resident = lambda: int(open("/proc/self/statm").read().split()[1]) * 4096
        ctypes.CDLL(None).malloc_trim(0)
        before = resident()
        older.clear()
        ctypes.CDLL(None).malloc_trim(0)
        assert before - resident() > 16 << 20
        class Late:
            def __del__(self, ones=torch.ones):
                print(int(self.tensor.sum() + self.array[-1] + ones(5).sum()))
        late = Late()
        late.tensor, late.array = torch.ones(1000), np.arange(201)
        del allocator
        gc.collect()
    """)
    assert (result.stdout, result.stderr) == ("1205\n", "")


def test_training_is_unchanged_and_its_trace_replays_to_the_same_peak(shell: Shell) -> None:
    script = shell.write("""
        import torch
        from torch import nn
        torch.manual_seed(0)
        model = nn.Sequential(nn.Conv1d(5, 5, 1), nn.TransformerEncoderLayer(64, 4, 128))
        optimizer = torch.optim.AdamW(model.parameters())
        for length in (9, 40, 17):
            optimizer.zero_grad()
            loss = model(torch.randn(length, 5, 64))[0].square().mean()
            loss.backward()
            optimizer.step()
            print(loss.item())
    """)
    stock = shell.call(sys.executable, script).stdout
    assert shell.run("--record", "trace.csv", "--dump", "state.json", script).stdout == stock
    state = json.loads((shell.directory / "state.json").read_text())
    assert shell.bfc("replay", "trace.csv")["peak_in_use_bytes"] == int(
        state["stats"]["peak_bytes_in_use"]
    )
    assert "aten::zeros_like" in {chunk.get("op_name") for chunk in state["chunk"]}


def test_the_example_in_the_manual(shell: Shell) -> None:
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    printed = shell.python(manual.partition("```python\n")[2].partition("```")[0]).stdout
    assert printed.startswith("bfc: out of memory") and printed.endswith(f"\n{64 * MIB}\n")
    assert shell.bfc("analyze", "trace.csv")["traces"][0]["peak_live_bytes"] == 64 * MIB
    # A replay also makes the request that the recording ends with.
    replayed = shell.bfc("replay", "trace.csv")
    assert (replayed["peak_live_bytes"], replayed["lower_bound"]) == (80 * MIB, True)
