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
    import os, pickle, subprocess, sys, torch
    from multiprocessing.reduction import ForkingPickler
    if sys.argv[1:]:
        received = pickle.loads(sys.stdin.buffer.read())
        print(received.fill_(1).numel(), torch.cuda.get_allocator_backend())
    else:
        first, shared = (torch.empty(1 << 10, device="cuda") for _ in range(2))
        offsets = [tensor.untyped_storage()._share_cuda_()[3] for tensor in (first, shared)]
        assert offsets[1] - offsets[0] == shared.data_ptr() - first.data_ptr()
        del os.environ["BFC_RUN"], os.environ["BFC_RUN_IMPORTS"]
        subprocess.run([sys.executable, __file__, "receive"], input=ForkingPickler.dumps(shared))
"""


@pytest.mark.parametrize("growth", ["paged", "regions"])
def test_a_tensor_reaches_a_process_that_does_not_run_bfc(shell: Shell, growth: str) -> None:
    result = shell.run("--conf", f"backing=cuda,growth={growth}", shell.write(SHARE))
    assert kept_the_rules(result).stdout == f"{1 << 10} native\n"


def test_a_tensor_does_not_move_from_under_a_graph(shell: Shell) -> None:
    script = shell.write("""
        import bfc, pytest, torch
        def share(tensor):
            return tensor.untyped_storage()._share_cuda_()
        weights, graph = torch.ones(8, device="cuda"), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = weights + 1
        for tensor in (weights, output):
            with pytest.raises(bfc.Error, match="a CUDA graph may have its address"):
                share(tensor)
        share(weights.clone())
        graph.replay()
        del graph
        pool = torch.cuda.MemPool()
        with torch.cuda.use_mem_pool(pool):
            pooled = torch.ones(8, device="cuda")
        share(weights), share(pooled)
        with pytest.raises(torch.OutOfMemoryError):
            share(torch.empty(5 << 30, dtype=torch.uint8, device="cuda"))
    """)
    kept_the_rules(shell.run(*CUDA, script))


@pytest.mark.parametrize(
    ("variable", "value", "told"),
    [
        ("PYTORCH_ALLOC_CONF", "max_split_size_mb:64", "max_split_size_mb:64,{}:True"),
        ("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:False", "{}:False"),
        ("TORCH_NCCL_USE_TENSOR_REGISTER_ALLOCATOR_HOOK", "1", "None"),
    ],
)
def test_libraries_are_told_whether_memory_is_paged(
    shell: Shell, variable: str, value: str, told: str
) -> None:
    script = shell.write("""
        import bfc, os, subprocess, torch
        torch.empty(1, device="cuda")
        name, stats = "PYTORCH_CUDA_ALLOC_CONF", bfc.current().stats()
        assert "True" not in subprocess.getoutput(f"printenv {name}")
        print(os.environ.get(name), stats["allocations"], stats["page_size"] > 0)
    """)
    expected = f"{told.format('expandable_segments')} 1 {'True' in told}\n"
    assert shell.run(*CUDA, script, env={variable: value}).stdout == expected


def test_a_script_that_begins_by_turning_pages_off_gets_regions(shell: Shell) -> None:
    script = shell.write("""
        import bfc, torch
        torch.cuda.memory._set_allocator_settings("expandable_segments:False")
        torch.empty(1, device="cuda")
        print(*(bfc.current().stats()[name] for name in ("allocations", "page_size")))
    """)
    assert shell.run(*CUDA, script).stdout == "1 0\n"


def test_a_request_that_succeeds_at_the_second_try_is_no_failure(shell: Shell) -> None:
    script = shell.write("""
        import bfc, ctypes, os, torch
        driver, outside = ctypes.CDLL(None), ctypes.c_void_p()
        assert driver.cudaMalloc(ctypes.byref(outside), ctypes.c_size_t(6 << 30)) == 0
        torch.empty(1, device="cuda")
        driver.cudaFree(outside)
        torch.empty(4 << 30, dtype=torch.uint8, device="cuda")
        print(bfc.current().stats()["failed_allocations"], os.path.exists("failed.pb"))
    """)
    assert (
        shell.run("--conf", "backing=cuda,dump_on_failure=failed.pb", script).stdout == "0 False\n"
    )


def test_from_code_a_rank_opens_only_its_own_gpu(shell: Shell) -> None:
    result = shell.python("""
        import bfc, ctypes, torch
        allocator = bfc.Allocator("backing=cuda")
        bfc.torch.install(allocator, names=False)
        torch.cuda.set_device(1)
        kept = torch.ones(256, device="cuda")
        print(allocator.stats()["bytes_in_use"], ctypes.CDLL(None).stand_in_has_context(0) & 1)
    """)
    assert kept_the_rules(result).stdout == "1024 0\n"


def test_the_training_check_for_real_cards_runs(shell: Shell) -> None:
    check = Path(__file__).parents[1] / "cuda/training_check.py"
    result = shell.call(sys.executable, check, "--steps=3", "--without-cudnn")
    assert kept_the_rules(result).stdout.endswith("All checks passed.\n")
