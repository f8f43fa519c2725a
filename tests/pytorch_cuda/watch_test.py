"""`bfc run --watch`, `bfc.watch` and `bfc.explain` in one process, on PyTorch's own allocator."""

import pickle
import sys

import pytest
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
EXPLAINED = "the job ran out of memory"


def snapshots(shell: Shell) -> list[str]:
    return sorted(path.name for path in shell.directory.glob("*.pickle"))


def test_a_failure_is_explained_in_the_scripts_terms(shell: Shell) -> None:
    script = shell.write(TRAIN + "step(40_000)")
    result = shell.run("--watch", script, status=1, env={"RANK": "3"})
    assert result.stdout == "native\n"
    traceback, _, explanation = result.stderr.partition(EXPLAINED)
    assert "ms a step" in traceback and "OutOfMemoryError" in traceback
    saved = shell.directory / "bfc-oom.rank3.pickle"
    assert shell.call(sys.executable, "-m", "bfc", "analyze", saved).stdout in explanation
    assert "script.py:7" in explanation
    (report,) = shell.bfc("analyze", "bfc-oom.rank3.pickle")["reports"]
    assert report["kinds"]["weights"] == report["kinds"]["gradients"] == 8 * 1025 * 4096
    assert report["kinds"]["activations"] > 4 * 40_000 * 4096
    modules = {held["module"]: held["bytes"] for held in report["holders_by_module"]}
    assert 0 <= modules["Sequential.3"] - 40_000 * 4096 < 2 << 20

    notes = pickle.loads(saved.read_bytes())["bfc"]
    assert f"OutOfMemoryError: {notes['message']}\n" in traceback
    assert notes["events_dropped"] is False


@pytest.mark.parametrize("launcher", [[], ["--", sys.executable]], ids=["script", "command"])
def test_the_dump_is_of_the_failure_that_ended_the_job(shell: Shell, launcher: list[str]) -> None:
    script = shell.write(
        TRAIN
        + "try: step(50_000)\nexcept RuntimeError: pass\n"
        + "try: step(40_000)\nexcept RuntimeError: sys.exit(7)"
    )
    result = shell.run("--watch", "--dump", "my{rank}.pickle", *launcher, script, status=7)
    assert result.stderr.count(EXPLAINED) == 1 and snapshots(shell) == ["my0.pickle"]
    report = shell.bfc("analyze", "my0.pickle")["reports"][0]
    assert 0 <= report["failed_request_bytes"] - 40_000 * 4096 < 2 << 20


@pytest.mark.parametrize(("launcher", "end"), [([], "1 / 0"), (["--", sys.executable], "pass")])
def test_the_first_failure_that_is_survived_is_saved(
    shell: Shell, launcher: list[str], end: str
) -> None:
    survive = "for batch in (50_000, 40_000):\n try: step(batch)\n except RuntimeError: pass\n"
    script = shell.write(TRAIN + survive + end)
    said = shell.run("--watch", *launcher, script, status=int(end != "pass")).stderr
    assert EXPLAINED not in said and said.count("bfc-oom.pickle") == 1
    (report,) = shell.bfc("analyze", "bfc-oom.pickle")["reports"]
    assert 0 <= report["failed_request_bytes"] - 50_000 * 4096 < 2 << 20


def test_the_history_is_bounded_and_dumped_at_the_end(shell: Shell) -> None:
    script = shell.write(TRAIN + "for _ in range(20): step(8)")
    shell.run("--watch", "--events", "500", "--dump", "job.pickle", script)
    snapshot = pickle.loads((shell.directory / "job.pickle").read_bytes())
    assert len(snapshot["device_traces"][1]) == 500 and snapshot["bfc"] == {"events_dropped": True}
    assert shell.bfc("analyze", "job.pickle")["traces"][0]["kinds"]["weights"] == 8 * 1025 * 4096


def test_it_says_when_it_has_nothing_to_do(shell: Shell) -> None:
    script = shell.write("pass")
    assert "nothing to watch" in shell.run("--watch", script).stderr
    assert "--conf" in shell.run("--watch", "--conf", "limit=1GiB", script, status=2).stderr
    assert "--watch" in shell.run("--events", "5", script, status=2).stderr


FROM_CODE = """
import gc, json, pathlib, subprocess
def command(*arguments):
    return subprocess.check_output([sys.executable, "-m", "bfc", "analyze", *arguments], text=True)
def line(answer):
    return (answer.json["reports"] + answer.json["traces"])[0]["holders_by_line"][0]["line"]
def held():
    return torch.cuda.memory_allocated(1), torch.cuda.memory_stats(1)["allocation.all.allocated"]

assert bfc.explain().json["reports"][0]["failed_request_bytes"] is None
assert line(bfc.explain(torch.cuda.memory._snapshot())) == "script.py:7"
before = held()[0]
gc.disable()
try:
    step(40_000)
except torch.OutOfMemoryError as error:
    at_failure = held()
    answers = [bfc.explain(error), bfc.explain(str(error))]
    assert held() == at_failure
assert held()[0] == before
assert line(answers[0]) == line(bfc.explain()) == line(watch.explain()) == "script.py:7"
assert answers[1].json["reports"][0]["kinds"] is None
answer = bfc.explain(pathlib.Path("bfc-oom.pickle"))
assert (str(answer), answer.json) == (
    command("bfc-oom.pickle"), json.loads(command("bfc-oom.pickle", "--json")))
assert answer.json["reports"][0]["headline"] == answers[0].json["reports"][0]["headline"]
torch.OutOfMemoryError("CUDA out of memory, says the script")
assert bfc.explain().json == answers[0].json
step(60_000)
"""


def test_from_code(shell: Shell) -> None:
    source = TRAIN.replace("import os, sys", "import os, sys, bfc; watch = bfc.watch()")
    said = shell.python(source + FROM_CODE, status=1).stderr
    traceback, _, explanation = said.partition(EXPLAINED)
    assert "step(60_000)" in traceback and "script.py:7" in explanation


def test_a_block_measures_its_own_peak_and_leaves_nothing_running(shell: Shell) -> None:
    result = shell.python("""
        import bfc, pytest, torch
        def hold(mib): return torch.empty(mib << 20, dtype=torch.uint8, device="cuda")
        with bfc.watch() as first:
            hold(64)
        kept = hold(2)
        with bfc.watch(dump="outer.pickle") as outer:
            hold(32)
            torch.cuda.reset_peak_memory_stats()
            with bfc.watch() as inner:
                hold(16)
            assert torch._C._cuda_isHistoryEnabled()
        hold(128)
        print(first.peak_bytes >> 20, outer.peak_bytes >> 20, inner.peak_bytes >> 20)
        assert outer.explain().json["traces"][0]["peak_total_bytes"] == 34 << 20
        assert not torch._C._cuda_isHistoryEnabled()
        with pytest.raises(torch.OutOfMemoryError), bfc.watch("failed.pickle") as failed:
            hold(1 << 20)
        with pytest.raises(torch.OutOfMemoryError):
            hold(2 << 20)
        assert failed.explain().json["reports"][0]["failed_request_bytes"] == 1 << 40
    """)
    assert result.stdout == "64 34 18\n" and result.stderr.count(EXPLAINED) == 1
    assert snapshots(shell) == ["failed.pickle", "outer.pickle"]


def test_modules_keep_their_names_through_errors_and_the_compiler(shell: Shell) -> None:
    script = shell.write("""
        import bfc, torch
        from torch import nn
        class Refuses(nn.Module):
            def forward(self, x): raise ValueError
        class Layer(nn.Module):
            def __init__(self):
                super().__init__()
                self.refuses, self.mlp = Refuses(), nn.ReLU()
            def forward(self, x):
                try: self.refuses(x)
                except ValueError: pass
                return self.mlp(x), x.repeat(2)
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = nn.ModuleList([Layer(), Layer()])
            def forward(self, x): return [layer(x) for layer in self.layers]
        x = torch.ones(256, device="cuda")
        kept = Model()(x)
        held = bfc.explain().json["reports"][0]["holders_by_module"]
        assert {row["module"]: row["bytes"] for row in held} == {
            "script": 1024, "layers.0.mlp": 1024, "layers.1.mlp": 1024,
            "layers.0": 2048, "layers.1": 2048}, held
        graphs = []
        compiled = torch.compile(
            nn.Sequential(nn.ReLU()), fullgraph=True, backend=lambda g, _: graphs.append(g) or g)
        compiled(x), compiled(x)
        assert len(graphs) == 1 and torch.cuda.memory._get_memory_metadata() == ""
    """)
    assert "Warning" not in shell.run("--watch", script).stderr


def test_memory_outside_the_pool_is_not_blamed_on_the_job(shell: Shell) -> None:
    script = shell.write("""
        import ctypes, torch
        kept = torch.empty(1 << 28, device="cuda")
        taken = ctypes.c_void_p()
        assert not ctypes.CDLL(None).cudaMalloc(ctypes.byref(taken), ctypes.c_size_t(6 << 30))
        torch.empty(1 << 29, device="cuda")
    """)
    shell.run("--watch", script, status=1)
    (report,) = shell.bfc("analyze", "bfc-oom.pickle")["reports"]
    assert report["cause"] == "held_outside"
    assert report["holders_by_line"][0]["line"] == "script.py:3"
