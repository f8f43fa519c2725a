"""python -m bfc run, with scripts that use NumPy or nothing."""

import os
import sys
from pathlib import Path

import pytest
from conftest import Shell

SHOW_SURROUNDINGS = """
    import sys
    print(__name__, __file__, sys.argv, sys.path[0], sys.modules["__main__"].__dict__ is globals())
    print(sorted({"numpy", "torch"} & sys.modules.keys()))
    raise SystemExit(7)
"""


@pytest.mark.parametrize("target", [["job/show.py"], ["--", "job/show.py"], ["-m", "job.show"]])
def test_a_script_sees_what_it_sees_under_python(shell: Shell, target: list[str]) -> None:
    (shell.directory / "job").mkdir()
    shell.write(SHOW_SURROUNDINGS, "job/show.py")
    command = [*target, "--dump", "x", "--", "-h", "-m"]
    expected = shell.call(sys.executable, *command, status=7).stdout
    assert shell.run(*command, status=7).stdout == expected
    assert (
        shell.call(Path(sys.executable).parent / "bfc", "run", *command, status=7).stdout
        == expected
    )


@pytest.mark.parametrize("source", ["def f():\n  1 / 0\nf()\n", "def f(:\n"])
def test_a_traceback_is_the_scripts_own(shell: Shell, source: str) -> None:
    expected = shell.python(source, status=1).stderr
    assert shell.run("script.py", status=1).stderr == expected


def test_the_trace_and_dump_cover_threads_and_exit_handlers(shell: Shell) -> None:
    script = shell.write("""
        import atexit, importlib.util, os, threading
        assert importlib.util.find_spec("numpy").origin
        import numpy as np
        assert type(np.__loader__).__name__ == "SourceFileLoader"
        os.chdir("/")
        kept = [np.empty(1 << 20, np.uint8)]
        def keep(): kept.append(np.empty(1 << 20, np.uint8))
        threading.Timer(0.1, keep).start()
        atexit.register(keep)
    """)
    shell.run("--record", "trace.csv", "--dump", "lr=1,n=2.pbtxt", script)
    assert shell.bfc("replay", "trace.csv")["peak_live_bytes"] == 3 << 20
    report = shell.bfc("analyze", "lr=1,n=2.pbtxt")["reports"][0]
    assert (report["bytes_in_use"], report["verdict"]) == (3 << 20, "none")


@pytest.mark.parametrize("worker", [False, True])
def test_the_dump_is_of_the_last_failure(shell: Shell, worker: bool) -> None:
    script = shell.write(f"""
        import os, numpy as np
        if {worker} and os.fork():
            raise SystemExit(os.wait()[1])
        held = np.empty(6 << 20, np.uint8)
        for size in (4 << 20, 5 << 20):
            try:
                np.empty(size, np.uint8)
            except MemoryError:
                pass
        del held
    """)
    shell.write("left by an earlier run", "state.json")
    shell.run("--conf", "limit=8MiB", "--dump", "state.json", script)
    report = shell.bfc("analyze", "state.json")["reports"][0]
    assert (report["failed_request_bytes"], report["verdict"]) == (5 << 20, "exhausted")


def test_multiprocessing_finds_the_script(shell: Shell) -> None:
    script = shell.write("""
        import multiprocessing, numpy as np
        def total(n): return int(np.ones(n).sum())
        if __name__ == "__main__":
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    assert pool.map(total, [1 << 20, 5]) == [1 << 20, 5]
            kept = np.empty(512, np.uint8)
    """)
    shell.run("--record", "trace.csv", script)
    assert shell.bfc("replay", "trace.csv")["peak_live_bytes"] == 512


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name the script"),
        (["--record", "script.py", "data.txt"], "cannot run data.txt"),
        (["--record", "script.py", "script.py"], "different files"),
        (["--record", "script.py", "--", "python", "script.py"], "different files"),
        (["--watch", "sh", "-c", "echo ran"], "put -- before it"),
        (["--watch", "--", "no-such-program"], "cannot run no-such-program"),
        (["--conf", "limit=lots", "--", "echo", "ran"], "lots"),
        (["--record", "out", "--dump", "./out", "script.py"], "different files"),
        (["--record", "missing/trace.csv", "script.py"], "missing/trace.csv"),
        (["--dump", "missing/state.pb", "script.py"], "missing/state.pb"),
        (["--dump", "state.pb", "--record", "missing/t.csv", "script.py"], "missing/t.csv"),
        (["--conf", "limit=lots", "--record", "trace.csv", "script.py"], "lots"),
        (["--conf", "backing=cuda,limit=lots", "script.py"], "lots"),
        (["--conf", "backing=cuda:first", "script.py"], "first"),
        (["--conf", "backing=cuda", "--record", "missing/t.csv", "script.py"], "missing/t.csv"),
        (["--conf", "backing=simulated", "script.py"], "real memory"),
    ],
)
def test_bad_usage_runs_and_writes_nothing(
    shell: Shell, arguments: list[str], message: str
) -> None:
    shell.write("print('ran')")
    result = shell.run(*arguments, status=2)
    assert message in result.stderr and "Traceback" not in result.stderr and not result.stdout
    assert os.listdir(shell.directory) == ["script.py"]
    assert (shell.directory / "script.py").read_text() == "print('ran')"


def test_a_full_disk_is_reported_and_the_script_finishes(shell: Shell) -> None:
    script = shell.write("""
        import numpy as np
        print(sum(np.ones(3).sum() for _ in range(10_000)))
    """)
    result = shell.run("--record", "/dev/full", script)
    assert result.stdout == "30000.0\n" and "No space left" in result.stderr


def test_rank_and_pid_are_filled_in(shell: Shell) -> None:
    script = shell.write("import os; print(os.getpid(), end='')")
    files = ["--record", "{other}-{rank}.csv", "--dump", "{pid}.pb"]
    pid = shell.run(*files, script, env={"RANK": "3"}).stdout
    assert set(os.listdir(shell.directory)) == {script, "{other}-3.csv", f"{pid}.pb"}


def test_only_a_rank_that_finds_another_writing_adds_its_rank(shell: Shell) -> None:
    script = shell.write("""
        import os, subprocess, sys, numpy as np
        rank = int(os.environ["RANK"])
        kept = np.empty(1024 * rank, np.uint8)
        if rank == 1:
            subprocess.run(sys.orig_argv, env={**os.environ, "RANK": "2"}, check=True)
    """)
    result = shell.run("--record", "t.csv.gz", "--dump", "s.pb", script, env={"RANK": "1"})
    assert result.stderr.count("another process is writing") == 2
    assert "t.rank2.csv.gz" in result.stderr
    names = {script, "t.csv.gz", "t.rank2.csv.gz", "s.pb", "s.rank2.pb"}
    assert set(os.listdir(shell.directory)) == names
    assert shell.bfc("replay", "t.csv.gz")["peak_live_bytes"] == 1024
    assert shell.bfc("replay", "t.rank2.csv.gz")["peak_live_bytes"] == 2048


def test_the_script_can_reach_its_allocator(shell: Shell) -> None:
    script = shell.write("""
        import bfc, numpy as np
        kept = np.empty(4096, np.uint8)
        print(bfc.current() and bfc.current().stats()["bytes_in_use"])
    """)
    assert shell.run(script).stdout == "4096\n"
    assert shell.call(sys.executable, script).stdout == "None\n"


def test_a_job_that_uses_no_gpu_needs_no_driver_and_is_told(shell: Shell) -> None:
    result = shell.run("--conf", " Backing = CUDA", "--record", "t.csv", shell.write("print(1)"))
    assert result.stdout == "1\n" and "backed nothing and did not write" in result.stderr
    assert os.listdir(shell.directory) == ["script.py"]
