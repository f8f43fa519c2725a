"""`bfc run --watch`, on PyTorch's own allocator."""

import pickle

from conftest import Shell

TRAIN = """\
import os, sys
os.environ["STAND_IN_BYTES"] = str(1 << 30)  # Heeded only if CUDA has not been started.
import torch
assert not torch.cuda.is_initialized()
model = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(8))).to("cuda:1")
def step(batch):
    model(torch.randn(batch, 1024, device="cuda:1")).sum().backward()
step(8)
print(torch.cuda.get_allocator_backend())
"""


def test_a_failure_is_explained_in_the_scripts_terms(shell: Shell) -> None:
    script = shell.write(TRAIN + "step(40_000)")
    result = shell.run("--watch", script, status=1, env={"RANK": "3"})
    assert result.stdout == "native\n"
    traceback, _, explanation = result.stderr.partition("the job ran out of memory")
    assert "ms a step" in traceback and "OutOfMemoryError" in traceback
    words = " ".join(explanation.split())
    assert "The job has to shrink" in words and "script.py:7 holds the most" in words
    report = shell.bfc("analyze", "bfc-oom.rank3.pickle")["reports"][0]
    assert report["kinds"]["weights"] == report["kinds"]["gradients"] == 8 * 1025 * 4096
    assert report["kinds"]["activations"] > 4 * 40_000 * 4096


def test_the_status_stays_when_a_framework_catches_the_failure_and_exits(shell: Shell) -> None:
    script = shell.write(TRAIN + "try: step(40_000)\nexcept RuntimeError: sys.exit(7)")
    result = shell.run("--watch", "--dump", "my{rank}.pickle", script, status=7)
    assert "activations" in result.stderr
    assert [path.name for path in shell.directory.glob("*.pickle")] == ["my0.pickle"]


def test_a_failure_that_the_job_survives_is_left_alone(shell: Shell) -> None:
    script = shell.write(TRAIN + "try: step(40_000)\nexcept RuntimeError: step(8)\n1 / 0")
    result = shell.run("--watch", script, status=1)
    assert "ran out of memory" not in result.stderr
    assert not list(shell.directory.glob("*.pickle"))


def test_the_history_is_bounded_and_dumped_at_the_end(shell: Shell) -> None:
    script = shell.write(TRAIN + "for _ in range(20): step(8)")
    shell.run("--watch", "--events", "500", "--dump", "job.pickle", script)
    snapshot = pickle.loads((shell.directory / "job.pickle").read_bytes())
    assert len(snapshot["device_traces"][1]) == 500
    assert shell.bfc("analyze", "job.pickle")["traces"][0]["kinds"]["weights"] == 8 * 1025 * 4096


def test_it_says_when_it_has_nothing_to_do(shell: Shell) -> None:
    script = shell.write("pass")
    assert "nothing to watch" in shell.run("--watch", script).stderr
    assert "--conf" in shell.run("--watch", "--conf", "limit=1GiB", script, status=2).stderr
    assert "--watch" in shell.run("--events", "5", script, status=2).stderr
