"""What only bfc does for a job on a GPU."""

import csv
import os
import sys
from pathlib import Path

import pytest
from conftest import Result, Shell

MIB = 1 << 20
GIB = 1 << 30
CUDA = ("--conf", "backing=cuda")


def sizes_in(trace: Path) -> list[int]:
    with trace.open() as rows:
        return [int(row["bytes"]) for row in csv.DictReader(rows) if row["op"] == "a"]


def kept_the_rules(result: Result) -> Result:
    assert "stand-in CUDA driver" not in result.stderr
    return result


def test_each_device_gets_the_options_and_files_of_its_own(shell: Shell) -> None:
    script = shell.write("""
        import bfc, torch
        assert torch.cuda.get_allocator_backend() == "bfc"
        kept = [torch.ones(1000 + d, dtype=torch.uint8, device=f"cuda:{d}") for d in (1, 0)]
        assert bfc.current() is bfc.current(0) is not bfc.current("cuda:1")
        assert bfc.current("cpu") is None
        for device in (0, torch.device("cuda", 1)):
            stats = bfc.current(device).stats()
            print(stats["limit_bytes"], stats["requested_bytes"])
    """)
    result = shell.run("--conf", "backing=cuda,limit=1GiB", "--record", "t.csv", script)
    assert kept_the_rules(result).stdout == f"{GIB} 1000\n{GIB} 1001\n"
    assert "so GPU 0 writes" in result.stderr
    assert sizes_in(shell.directory / "t.csv") == [1001]
    assert sizes_in(shell.directory / "t.cuda0.csv") == [1000]
    assert "aten::ones" in (shell.directory / "t.csv").read_text()


def test_a_numbered_device_alone_gets_the_options(shell: Shell) -> None:
    script = shell.write("""
        import bfc, torch
        kept = [torch.ones(1, device=f"cuda:{device}") for device in (0, 1)]
        print(*(bfc.current(device).stats()["limit_bytes"] for device in (0, 1)))
    """)
    result = shell.run("--conf", "backing=cuda:1,limit=1GiB", script, env={"BFC_CONF": "limit=2G"})
    assert result.stdout == f"{2 * GIB} {GIB}\n" and "applied to GPU 1 alone" in result.stderr


def test_from_code(shell: Shell) -> None:
    result = shell.python("""
        import bfc, pytest, torch
        allocator = bfc.Allocator("backing=cuda,limit=1GiB")
        bfc.torch.install(allocator)
        kept = torch.ones(256, device="cuda")
        assert allocator.stats()["bytes_in_use"] == torch.cuda.memory_allocated() == 1024
        with pytest.raises(torch.OutOfMemoryError, match="GPU 1"):
            torch.empty(1 << 29, device="cuda:1")
        with pytest.raises(bfc.Error, match="already has an allocator"):
            bfc.torch.install(bfc.Allocator("backing=cuda:1"))
        torch.empty(1 << 24, device="cuda")
        assert allocator.trim() > 0
        assert allocator.stats()["pool_bytes"] == torch.cuda.memory_reserved()
    """)
    assert kept_the_rules(result).stdout == ""


def test_an_allocator_that_cannot_be_made_says_why(shell: Shell) -> None:
    script = shell.write("import torch; torch.ones(1, device='cuda')")
    result = shell.run("--conf", "backing=cuda,page_size=4KiB", script, status=1)
    assert "RuntimeError: bfc: option page_size" in result.stderr


def test_ranks_keep_to_their_own_device_and_file(shell: Shell) -> None:
    script = shell.write("""
        import bfc, ctypes, os, torch
        rank = int(os.environ["LOCAL_RANK"])
        torch.cuda.set_device(rank)
        kept = torch.empty(1000 + rank, dtype=torch.uint8, device="cuda")
        assert bfc.current().stats()["limit_bytes"] == 1 << 30
        assert not ctypes.CDLL(None).stand_in_has_context(1 - rank) & 1
    """)
    shell.call(
        *(sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"),
        *("--local-addr=127.0.0.1", "-m", "bfc", "run", "--conf", "backing=cuda,limit=1GiB"),
        *("--record", "t.csv", "--dump", "s{rank}.pb", script),
    )
    assert sorted(map(sizes_in, shell.directory.glob("t*.csv"))) == [[1000], [1001]]
    assert {"s0.pb", "s1.pb"} < set(os.listdir(shell.directory))


def test_a_gpu_that_bfc_was_not_backing_is_mentioned(shell: Shell) -> None:
    result = shell.run(shell.write("import torch; torch.ones(1, device='cuda')"))
    assert "used a GPU" in result.stderr and "backing=cuda" in result.stderr


def test_a_failure_is_explained_by_its_message_its_snapshot_and_its_dump(shell: Shell) -> None:
    script = shell.write("""
        import torch
        torch.cuda.memory._record_memory_history(stacks="python")
        try:
            kept = torch.empty(6 << 30, dtype=torch.uint8, device="cuda")
            torch.empty(3 << 30, dtype=torch.uint8, device="cuda")
        finally:
            torch.cuda.memory._dump_snapshot("snapshot.pickle")
    """)
    log = shell.run(*CUDA, "--dump", "state.pb", script, status=1).stderr
    assert "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.00 GiB. bfc:" in log
    for name in (shell.write(log, "job.log"), "snapshot.pickle", "state.pb"):
        (report,) = shell.bfc("analyze", name)["reports"]
        figures = (report["verdict"], report["failed_request_bytes"], report["bytes_in_use"])
        assert figures == ("exhausted", 3 * GIB, 6 * GIB), name


SHARE = """
    import pickle, subprocess, sys, torch
    from multiprocessing.reduction import ForkingPickler
    if sys.argv[1:]:
        received = pickle.loads(sys.stdin.buffer.read())
        print(received.fill_(1).numel())
    else:
        first, shared = (torch.empty(1 << 10, device="cuda") for _ in range(2))
        offsets = [tensor.untyped_storage()._share_cuda_()[3] for tensor in (first, shared)]
        assert offsets[1] - offsets[0] == shared.data_ptr() - first.data_ptr()
        subprocess.run([sys.executable, __file__, "receive"], input=ForkingPickler.dumps(shared))
"""


@pytest.mark.parametrize("growth", ["paged", "regions"])
def test_tensors_are_shared_under_regions_and_else_refused(shell: Shell, growth: str) -> None:
    arguments = ("--conf", f"backing=cuda,growth={growth}", shell.write(SHARE))
    if growth == "paged":
        assert "growth=regions" in shell.run(*arguments, status=1).stderr
    else:
        assert kept_the_rules(shell.run(*arguments)).stdout == f"{1 << 10}\n"


def test_the_training_check_for_real_cards_runs(shell: Shell) -> None:
    check = Path(__file__).parents[1] / "cuda/training_check.py"
    result = shell.call(sys.executable, check, "--steps=3", "--without-cudnn")
    assert kept_the_rules(result).stdout.endswith("All checks passed.\n")
