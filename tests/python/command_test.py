"""`bfc run -- COMMAND`, the processes below a script, and SIGTERM. They use NumPy or nothing."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import Shell

PYTHON = sys.executable
HOLD = "import numpy as np; kept = np.empty({}, np.uint8)"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("echo out; exit 9", 9),
        ("kill -USR1 $$", -signal.SIGUSR1),
        ("grep -E 'Sig(Ign|Blk)' /proc/self/status; echo $PPID", 0),
    ],
)
def test_a_command_is_as_it_is_without_bfc(shell: Shell, line: str, status: int) -> None:
    plain = shell.call("sh", "-c", line, status=status)
    watched = shell.run("--watch", "--", "sh", "-c", line, status=status)
    assert (watched.stdout, watched.stderr) == (plain.stdout, "")


def test_a_process_without_pytorch_loads_and_writes_nothing(shell: Shell) -> None:
    script = shell.write("""
        import os, sys, numpy
        print(sys.path, sorted(sys.modules), os.listdir())
        print("libbfc" in open("/proc/self/maps").read(), os.listdir("/proc/self/task")[1:])
    """)
    env = {"TMPDIR": str(shell.directory), "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    result = shell.run("--watch", "--dump", "s.pickle", "--", PYTHON, script, env=env)
    assert (result.stdout, result.stderr) == (shell.call(PYTHON, script, env=env).stdout, "")
    assert os.listdir(shell.directory) == [script]


def test_a_users_own_sitecustomize_still_runs(shell: Shell) -> None:
    (shell.directory / "own").mkdir()
    shell.write("print('mine'); import numpy; marker = 5", "own/sitecustomize.py")
    code = "import bfc, sitecustomize; print(sitecustomize.marker, bool(bfc.current()))"
    result = shell.run("--", PYTHON, "-c", code, env={"PYTHONPATH": str(shell.directory / "own")})
    assert result.stdout == "mine\nmine\n5 True\n"  # The first is bfc's own Python.


@pytest.mark.parametrize(
    "python",
    [f"PYTHONPATH=. {PYTHON}", f"{PYTHON} -I", f"{sys.base_prefix}/bin/python"],
    ids=["another path", "isolated", "without bfc"],
)
def test_the_flags_reach_any_python(shell: Shell, python: str) -> None:
    line = f"cd /; {python} -c '{HOLD.format(4096)}'"
    shell.run("--conf", "limit=1MiB", "--dump", "s.pb", "--", "sh", "-c", line)
    report = shell.bfc("analyze", "s.pb")["reports"][0]
    assert (report["bytes_in_use"], report["limit_bytes"]) == (4096, 1 << 20)


def test_a_later_process_keeps_an_earlier_ones_files_but_a_later_job_does_not(shell: Shell) -> None:
    shell.write("left by an earlier job", "t.csv")
    line = "; ".join(f"{PYTHON} -c '{HOLD.format(size)}'" for size in (1024, 2048))
    shell.run("--record", "t.csv", "--", "sh", "-c", f"{PYTHON} -c pass; {line}")
    first, second = sorted(os.listdir(shell.directory))
    peaks = [shell.bfc("replay", name)["peak_live_bytes"] for name in (first, second)]
    assert first == "t.csv" and peaks == [1024, 2048]


def test_a_spawned_worker_gets_the_limit(shell: Shell) -> None:
    script = shell.write("""
        import multiprocessing, numpy as np
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(np.ones, [1 << 20])
    """)
    assert "MemoryError" in shell.run("--conf", "limit=2MiB", script, status=1).stderr


def test_a_forked_worker_that_is_first_to_import_numpy_writes_the_files(shell: Shell) -> None:
    script = shell.write(f"""
        import multiprocessing
        fork = multiprocessing.get_context("fork")
        fork.Process(target=exec, args=[{HOLD.format(512)!r}]).start()
    """)
    shell.run("--record", "t.csv", "--", PYTHON, script)
    assert shell.bfc("replay", "t.csv")["peak_live_bytes"] == 512


def test_a_pipe_is_the_scripts_alone(shell: Shell) -> None:
    script = shell.write(f"import subprocess; subprocess.run({[PYTHON, '-c', HOLD.format(8)]})")
    assert shell.run("--record", "/dev/stdout", script).stdout.count("op,") == 1


def test_a_file_that_the_script_leaves_open_is_still_flushed(shell: Shell) -> None:
    script = shell.write("""
        import numpy
        log = open("log", "w")
        log.write("kept")
    """)
    shell.run("--dump", "s.pb", "--", PYTHON, script)
    assert (shell.directory / "log").read_text() == "kept"


STOPPED = """
    import asyncio, ctypes, os, signal, sys, time
    from signal import SIGTERM, SIG_DFL, SIG_IGN, getsignal, signal as handle
    def before(*_): print("handled", getsignal(SIGTERM) is before)
    {early}
    import numpy as np
    kept = np.empty(4096, np.uint8)
    def stop(): os.kill(os.getpid(), SIGTERM)
    def again(*_): handle(SIGTERM, SIG_DFL), stop(), print("not reached", flush=True)
    async def serve():
        asyncio.get_running_loop().add_signal_handler(SIGTERM, sys.exit, 4)
        stop(), await asyncio.sleep(100)
    {late}
    del kept
    print("went on")
"""


@pytest.mark.parametrize(
    ("early", "late", "status"),
    [
        ("", "print(repr(getsignal(SIGTERM)), flush=True); stop()", -signal.SIGTERM),
        ("handle(SIGTERM, before)", "stop()", 0),
        ("", "print(repr(handle(SIGTERM, before))); stop()", 0),
        ("", "handle(SIGTERM, again); stop()", -signal.SIGTERM),
        ("", "asyncio.run(serve())", 4),
    ],
)
def test_sigterm_leaves_the_files_and_does_what_it_did(
    shell: Shell, early: str, late: str, status: int
) -> None:
    plain = shell.python(STOPPED.format(early=early, late=late), status=status)
    files = ("--dump", "s.pb", "--record", "t.csv")
    result = shell.run(*files, "--", PYTHON, "script.py", status=status)
    assert (result.stdout, result.stderr) == (plain.stdout, plain.stderr)
    assert sorted(os.listdir(shell.directory)) == ["s.pb", "script.py", "t.csv"]
    assert shell.bfc("analyze", "s.pb")["reports"][0]["bytes_in_use"] == 4096


def test_an_ignored_sigterm_stays_ignored_and_a_new_worker_can_be_ended(shell: Shell) -> None:
    script = shell.write("""
        import os, signal, time, warnings
        warnings.simplefilter("ignore")
        for _ in range(20):
            if not (worker := os.fork()):
                time.sleep(5), os._exit(0)
            os.kill(worker, signal.SIGTERM)
            assert os.wait()[1] == signal.SIGTERM
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.kill(os.getpid(), signal.SIGTERM)
        assert not os.path.exists("s.pb")
    """)
    shell.run("--dump", "s.pb", script)


@pytest.mark.parametrize("library", ["CDLL", "PyDLL"], ids=["without the GIL", "with it"])
def test_sigterm_ends_a_process_that_is_stuck_in_a_call(tmp_path: Path, library: str) -> None:
    # system() waits on through signals, as a collective does. Its child tells that it has begun.
    code = f"{HOLD.format(4096)}; import ctypes; ctypes.{library}(None).system(b'echo; read x')"
    command = [PYTHON, "-m", "bfc", "run", "--dump", "s.pb", "--", PYTHON, "-c", code]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdin=pipe, stdout=pipe) as job:
        assert job.stdout and job.stdout.readline()
        job.terminate()
        assert job.wait(60) == -signal.SIGTERM
    assert (tmp_path / "s.pb").exists() == (library == "CDLL")
