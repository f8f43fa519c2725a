"""A failure is explained wherever the job runs: launchers, workers, a notebook, a scheduler."""

import json
import os
import signal
import sys
from pathlib import Path

import pytest
from conftest import Shell

JOB = """\
import os, sys, time
def work(rank):
    import torch
    weights = torch.empty(6 << 30, dtype=torch.uint8, device=f"cuda:{rank}")
    open(f"ready{rank}", "w").close()
    while len([name for name in os.listdir() if "ready" in name]) < int(sys.argv[1]):
        time.sleep(0.01)
    if sys.argv[2:] == ["hang"] and rank == 0:
        time.sleep(100)
    torch.empty((3 + rank) << 30, dtype=torch.uint8, device=f"cuda:{rank}")
def main():
    work(int(os.environ.get("RANK", 0)))
"""
MAIN = 'if __name__ == "__main__": main()'
HOLDER, REQUEST = "script.py:4", "script.py:10"
EXPLAINED = "the job ran out of memory"
TORCHRUN = ("torchrun", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2")


def explanation(shell: Shell, *command: str, status: int = 1) -> str:
    """The one that ends standard error."""
    temporary = shell.directory / "tmp"
    temporary.mkdir()
    result = shell.run("--watch", *command, status=status, env={"TMPDIR": str(temporary)})
    assert result.stderr.count(EXPLAINED) == result.stderr.count("ms a step") == 1, result.stderr
    text = result.stderr.partition(EXPLAINED)[2]
    assert REQUEST in text and "Traceback" not in text and "nothing to watch" not in result.stderr
    saved = text.partition("The snapshot is in ")[2].partition(". ")[0]
    assert shell.bfc("analyze", saved)["reports"][0]["holders_by_line"][0]["line"] == HOLDER
    assert not list(temporary.glob("bfc*")) and not list(shell.directory.glob(".*.lock"))
    return text


def test_of_two_ranks_the_worse_is_explained(shell: Shell) -> None:
    text = explanation(shell, "--", *TORCHRUN, shell.write(JOB + MAIN), "2")
    assert text.startswith(", on rank 1.") and "bfc-oom.rank1.pickle" in text
    assert text.splitlines()[-1].startswith("Also, rank 0 ran out of memory")


def test_accelerate_and_a_rank_that_it_stops(shell: Shell) -> None:
    launch = ("accelerate", "launch", "--multi_gpu", "--num_processes=2", "--main_process_port=0")
    text = explanation(shell, "--", *launch, shell.write(JOB + MAIN), "2", "hang")
    assert text.startswith(", on rank 1.")
    assert text.splitlines()[-1].startswith("Also, rank 0 was sent SIGTERM")
    (report,) = shell.bfc("analyze", "bfc-sigterm.rank0.pickle")["reports"]
    assert report["holders_by_line"][0]["line"] == HOLDER


def test_ranks_below_a_launcher_that_is_not_python(shell: Shell) -> None:
    shell.write(JOB + MAIN)
    ranks = "for n in 0 1; do RANK=$n python script.py 2 & done; wait"
    text = explanation(shell, "--", "sh", "-c", ranks, status=0)
    assert text.startswith(", on rank 1.") and "Also, rank 0 ran out of memory" in text


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_a_worker_of_a_plain_script(shell: Shell, method: str) -> None:
    start = f"""if __name__ == "__main__":
        import multiprocessing
        worker = multiprocessing.get_context("{method}").Process(target=main)
        worker.start(), worker.join(), sys.exit(worker.exitcode + 4)
    """
    explanation(shell, shell.write(JOB + start), "1", status=5)
    assert shell.bfc("analyze", "bfc-oom.pickle")["reports"][0]["verdict"] == "exhausted"


def test_a_console_script_that_catches_every_error(shell: Shell) -> None:
    shell.write(JOB + "def test(): sys.argv[1:] = ['1']; main()")
    explanation(shell, "--", "pytest", "-p", "no:cacheprovider", "-s", "script.py")


def test_every_rank_of_a_command_runs_on_bfc_and_writes_its_own_files(shell: Shell) -> None:
    script = shell.write("""
        import os, torch
        kept = torch.empty(1000 + int(os.environ["RANK"]), dtype=torch.uint8, device="cuda")
        assert torch.cuda.get_allocator_backend() == "bfc"
    """)
    flags = ("--conf", "backing=cuda,limit=1GiB", "--record", "t{rank}.csv", "--dump", "s.pb")
    assert "backed nothing" not in shell.run(*flags, "--", *TORCHRUN, script).stderr
    for rank in (0, 1):
        assert shell.bfc("replay", f"t{rank}.csv")["peak_live_bytes"] == 1000 + rank
    assert len(list(shell.directory.glob("s*.pb"))) == 2


@pytest.mark.parametrize("handles", [False, True])
def test_sigterm_is_explained(shell: Shell, handles: bool) -> None:
    script = shell.write(f"""\
        import os, signal, sys, torch
        kept = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
        if {handles}: signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("saved") or 3))
        os.kill(os.getpid(), signal.SIGTERM)
        print("went on", flush=True)
    """)
    result = shell.run("--watch", "--", "python", script, status=3 if handles else -signal.SIGTERM)
    assert result.stdout == ("saved\n" if handles else "")
    assert "script.py:2" in result.stderr.partition("the job was sent SIGTERM")[2]
    assert shell.bfc("analyze", "bfc-sigterm.pickle")["reports"][0]["bytes_in_use"] == 1 << 30


NOTEBOOK = """
    import json, sys
    from jupyter_client.manager import start_new_kernel
    kernel, client = start_new_kernel(kernel_name="python3")
    cells = []
    try:
        for code in sys.argv[1:]:
            cells.append([])
            client.execute_interactive(code, output_hook=cells[-1].append, timeout=200)
    finally:
        kernel.shutdown_kernel(now=True)
    kinds = ("error", "display_data", "execute_result")
    print(json.dumps([[m["content"] for m in cell if m["msg_type"] in kinds] for cell in cells]))
"""


def test_a_cell_of_a_notebook_explains_itself(shell: Shell) -> None:
    cells = (
        "import bfc\nbfc.watch();",
        "import torch\ndef hold(gib):\n  return torch.empty(gib << 28, device='cuda')\nx = hold(6)",
        "hold(3)",
        "1 / 0",
        "bfc.explain()",
    )
    # The kernel's packages have an environment of their own, for the same Python.
    libraries = Path(os.environ["BFC_DEPS"]) / "jupyter/lib"
    (packages,) = libraries.glob("python3.??/site-packages")
    preload = f"{os.environ['LD_PRELOAD']} {libraries / 'libzmq.so.5'}"
    spec = {"argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]}
    (shell.directory / "kernels/python3").mkdir(parents=True)
    shell.write(
        json.dumps({**spec, "display_name": "", "language": "python"}),
        "kernels/python3/kernel.json",
    )
    homes = dict.fromkeys(("JUPYTER_PATH", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"), ".")
    env = {"PYTHONPATH": str(packages), "LD_PRELOAD": preload, **homes}
    outputs = json.loads(shell.call(sys.executable, shell.write(NOTEBOOK), *cells, env=env).stdout)

    assert [len(cell) for cell in outputs] == [0, 0, 2, 1, 1]
    error, card = outputs[2]
    assert error["ename"] == "OutOfMemoryError" and card["data"] == outputs[4][0]["data"]
    assert "<In[2]>:3" in card["data"]["text/plain"]
    summary, _, folded = card["data"]["text/html"].partition("<details>")
    assert "&lt;In[2]&gt;:3 hold" in summary and "<iframe" in folded
    assert shell.bfc("analyze", "bfc-oom.pickle")["reports"][0]["verdict"] == "exhausted"
