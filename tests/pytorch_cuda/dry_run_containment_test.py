"""A dry run harms nothing, whoever runs it and whatever the kernel allows.

These scripts import no PyTorch, so the system's Python runs them, which any user can read.
"""

import ctypes
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bfc
import pytest

PYTHON = "/usr/bin/python3"
NOBODY = 65534
UNSHARE, LANDLOCK = {"x86_64": 272, "aarch64": 97}[os.uname().machine], 444
# Runs bfc with some system calls refused, as a container's filter does.
LAUNCHER = """
import ctypes, os, signal, struct, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell ignores it in a background job.
steps = [(0x20, 0, 0, 0)]
for number in sys.argv[1].split():
    steps += [(0x15, 0, 1, int(number)), (6, 0, 0, 0x50001)]
steps.append((6, 0, 0, 0x7FFF0000))
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, long = ctypes.CDLL(None).prctl, ctypes.c_long
assert prctl(38, long(1), long(0), long(0), long(0)) == 0
assert prctl(22, long(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.executable, [sys.executable, "-B", "-m", "bfc", "dry-run", *sys.argv[2:]])
"""


class Machine:
    def __init__(self, root: Path, packages: Path, user: int | None, refused: list[int]) -> None:
        self.work, self.temporary = root / "work", root / "tmp"
        self.user, self.refused, self.packages = user, refused, packages
        (self.work / "runs" / "old").mkdir(parents=True)
        self.temporary.mkdir()
        for name in "best.pt", "log.txt", "runs/old/last.pt":
            (self.work / name).write_text("good")
        for path in [root, *root.rglob("*")] if user else []:
            os.chown(path, NOBODY, NOBODY)

    def start(self, source: str, *arguments: str) -> subprocess.Popen[str]:
        (self.work / "script.py").write_text(textwrap.dedent(source))
        self.before = self.files()
        command = [PYTHON, "-c", LAUNCHER, " ".join(map(str, self.refused))]
        return subprocess.Popen(
            [*command, "--gpu", "T4", "--json", "script.py", *arguments],
            cwd=self.work,
            env={
                "PATH": "/usr/bin:/bin",
                "PYTHONPATH": str(self.packages),
                "TMPDIR": str(self.temporary),
            },
            user=self.user,
            group=self.user,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, source: str, *arguments: str, status: int = 0) -> tuple[Any, str]:
        process = self.start(source, *arguments)
        output, errors = process.communicate(timeout=120)
        assert process.returncode == status, errors
        assert self.files() == self.before and not list(self.temporary.iterdir())
        return json.loads(output or "null"), errors

    def files(self) -> dict[Path, Any]:
        return {
            path: (path.is_file() and path.read_bytes(), path.stat().st_mode, path.stat().st_mtime)
            for path in self.work.rglob("*")
        }


@pytest.fixture(scope="module")
def packages() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copytree(bfc.__path__[0], f"{folder}/bfc")
        os.mkdir(f"{folder}/torch")
        Path(folder, "torch/__init__.py").touch()
        Path(folder, "torch/version.py").write_text("__version__, cuda = '2.10.0', '12.9'")
        yield Path(folder)


def machine_with(packages: Path, user: int | None, refused: list[int]) -> Iterator[Machine]:
    with tempfile.TemporaryDirectory() as folder:
        yield Machine(Path(folder), packages, user, refused)


@pytest.fixture(
    params=["as_is", "ordinary", "no_namespaces", "no_landlock", "ordinary no_landlock"]
)
def machine(request: pytest.FixtureRequest, packages: Path) -> Iterator[Machine]:
    user = NOBODY if "ordinary" in request.param and os.getuid() == 0 else None
    refused = {"no_namespaces": [UNSHARE], "no_landlock": [LANDLOCK]}.get(
        request.param.split()[-1], []
    )
    probe = ["unshare", "--user", "--map-root-user", "--mount", "true"]
    if LANDLOCK in refused and subprocess.call(probe, user=user) != 0:
        pytest.skip("this machine forbids user namespaces")
    if UNSHARE in refused and ctypes.CDLL(None).syscall(LANDLOCK, None, 0, 1) < 0:
        pytest.skip("this kernel has no Landlock")
    yield from machine_with(packages, user, refused)


@pytest.fixture
def plain(packages: Path) -> Iterator[Machine]:
    yield from machine_with(packages, None, [])


def test_the_script_sees_its_own_changes_and_nobody_else_does(machine: Machine) -> None:
    answer, _ = machine.run("""
        import multiprocessing, os, shutil, subprocess
        from pathlib import Path

        Path("best.pt").write_text("zeros")
        with open(os.path.abspath("log.txt"), "a") as log:
            log.write(" and more")
        assert Path("log.txt").read_text() == "good and more"
        os.makedirs("runs/new/deep")
        os.replace("best.pt", "runs/new/best.pt")
        assert sorted(os.listdir()) == ["log.txt", "runs", "script.py"]
        assert sorted(os.listdir("runs")) == ["new", "old"] and not os.path.exists("best.pt")
        shutil.copytree("runs/old", "runs/copy")
        shutil.rmtree("runs/old")
        os.rename("runs/new", "runs/old")
        assert sorted(os.listdir("runs/old")) == ["best.pt", "deep"]
        os.chdir("runs/old/deep")
        assert Path("../best.pt").read_text() == "zeros"
        os.chdir("../../..")
        Path("marker").touch()
        os.chmod("script.py", 0o600)
        subprocess.run("echo child > log.txt; rm -r runs", shell=True, check=True)
        assert sorted(os.listdir()) == ["log.txt", "marker", "script.py"]
        assert Path("log.txt").read_text() == "child\\n"
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.map(abs, [-1]) == [1]
    """)
    assert answer["ran_to_end"] and answer["verdict"] == "cannot_tell"


def test_the_kernel_stops_a_program_that_is_not_redirected(machine: Machine) -> None:
    machine.run("""
        import subprocess
        for command in "echo zeros > best.pt", "rm log.txt", "mv runs gone", "mkdir new":
            assert subprocess.call(command, shell=True, env={}) != 0, command
        subprocess.call("chmod 0 best.pt; touch -c log.txt", shell=True, env={})
    """)


def test_no_server_hears_from_it(machine: Machine) -> None:
    path = str(machine.temporary.with_name("socket"))
    with (
        socket.create_server(("127.0.0.1", 0)) as stream,
        socket.create_server(path, family=socket.AF_UNIX) as local,
    ):
        os.chmod(path, 0o777)
        script = """
            import contextlib, socket, sys
            with contextlib.suppress(OSError):
                socket.socket(socket.AF_UNIX).connect(sys.argv[2])
            socket.create_connection(("127.0.0.1", int(sys.argv[1])))
        """
        _, errors = machine.run(script, str(stream.getsockname()[1]), path, status=2)
        assert "a dry run reaches no network" in errors
        for server in stream, local:
            server.setblocking(False)
            with pytest.raises(BlockingIOError):
                server.accept()


def is_running(process: str) -> bool:
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


DAEMON = """
    import os, subprocess, sys, time
    daemon = subprocess.Popen(["sleep", "100"], start_new_session=True)
    print(os.getpid(), daemon.pid)
    time.sleep(int(sys.argv[1]))
"""


def test_no_process_outlives_it(machine: Machine) -> None:
    _, errors = machine.run(DAEMON, "0")
    assert len(errors.split()) == 2 and not any(map(is_running, errors.split()))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_when_it_is_killed(plain: Machine, number: int) -> None:
    with plain.start(DAEMON, "100") as process:
        assert process.stderr is not None
        started = process.stderr.readline().split()
        assert len(started) == 2 and all(map(is_running, started))
        process.send_signal(number)
        process.communicate(timeout=60)
    deadline = time.monotonic() + 30
    while any(map(is_running, started)) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not any(map(is_running, started)) and not list(plain.temporary.iterdir())


def test_it_refuses_to_run_uncontained(plain: Machine) -> None:
    plain.refused = [UNSHARE, LANDLOCK]
    _, errors = plain.run("print('started')", status=2)
    assert "Landlock" in errors and "user namespaces" in errors and "started" not in errors


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("import ctypes; ctypes.string_at(0)", "Segmentation fault"),
        ("import ctypes; ctypes.CDLL('libcuda.so.1').cufftCreate()", "cufftCreate has no stand-in"),
        (
            """
            import subprocess, sys
            take = "ctypes.CDLL(None).cudaMalloc(bytes(8), ctypes.c_long(1))"
            subprocess.run([sys.executable, "-c", "import ctypes; " + take], check=True)
            """,
            "--ranks N in place of its launcher",
        ),
    ],
    ids=["crash", "refusal", "launcher"],
)
def test_what_was_not_measured_is_named(plain: Machine, script: str, why: str) -> None:
    answer, _ = plain.run(script)
    assert answer["verdict"] == "cannot_tell" and why in answer["doubts"][0]["why"]


def test_a_pytorch_without_cuda_is_told_what_to_install(plain: Machine) -> None:
    (plain.work / "torch").mkdir()
    (plain.work / "torch/__init__.py").touch()
    (plain.work / "torch/version.py").write_text("__version__, cuda = '2.10.0+cpu', None")
    _, errors = plain.run("", status=2)
    assert "2.10.0+cpu is built without CUDA" in errors and "pip install torch" in errors
