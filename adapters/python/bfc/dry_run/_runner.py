"""Starts the script, contained and on the hollow device, as often as is needed."""

import contextlib
import importlib.util
import os
import pickle
import re
import runpy
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bfc._native import PACKAGE, Error
from bfc.dry_run import _cards, _containment
from bfc.dry_run._cards import Card
from bfc.dry_run._outcome import Doubt, Failure, Outcome, Plan

_RANKS_OF_A_MACHINE = 8
_LARGE_CARD = 1 << 44
# Kernels here are tuned on invented times, so they must never reach the user's caches.
_CACHES = (
    *("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TORCH_EXTENSIONS_DIR"),
    *("PYTORCH_KERNEL_CACHE_PATH", "CUDA_CACHE_PATH"),
)
_LAUNCHERS = re.compile(r"(LOCAL_|GROUP_)?(RANK|WORLD_SIZE)|BFC_(RUN|HOLLOW_\w+)")
_INSTALL = "`pip install torch` gives it on Linux, as does conda-forge's pytorch-gpu"


@dataclass(frozen=True)
class PyTorch:
    version: str
    cuda: str

    @staticmethod
    def find() -> "PyTorch":
        """Without importing it, which is slow and could reach a real GPU."""
        spec = importlib.util.find_spec("torch")
        if spec is None or spec.origin is None:
            raise Error(f"{sys.executable} needs the CUDA build of PyTorch: {_INSTALL}")
        facts = runpy.run_path(str(Path(spec.origin).with_name("version.py")))
        found = PyTorch(facts["__version__"], facts.get("cuda") or "")
        if found.cuda.partition(".")[0] not in ("12", "13"):
            build = f"for CUDA {found.cuda}" if found.cuda else "without CUDA"
            raise Error(
                f"PyTorch {found.version} is built {build}. "
                f"A dry run needs no GPU, but it needs the build for CUDA 12 or 13: {_INSTALL}"
            )
        return found


@contextlib.contextmanager
def prepared(card: Card, pytorch: PyTorch) -> Iterator["Runner"]:
    _containment.adopt_orphans()
    scratch = Path(tempfile.mkdtemp(prefix="bfc-")).resolve()
    warden = [sys.executable, "-I", "-S", str(Path(__file__).with_name("_warden.py")), str(scratch)]
    with subprocess.Popen(warden, 0, stdin=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdin is not None
        yield Runner(card, pytorch, scratch, process.stdin)


class Runner:
    def __init__(self, card: Card, pytorch: PyTorch, scratch: Path, warden: IO[bytes]) -> None:
        if re.search(r"[\s:]", str(scratch)):
            raise Error(f"no library can be preloaded from {scratch}: set TMPDIR to a plainer path")
        self.card = card
        self._pytorch = pytorch
        self._scratch = scratch
        self._warden = warden
        self._runs = 0
        for name in "lib", *_CACHES:
            (scratch / name.lower()).mkdir()
        for name in "libcuda.so", "libcuda.so.1", "libnvidia-ml.so.1":
            (scratch / "lib" / name).symlink_to(PACKAGE / "lib" / "libbfc_hollow.so")
        (scratch / "lib" / "redirect.so").symlink_to(PACKAGE / "lib" / "libbfc_redirect.so")

    def run(self, plan: Plan, unlimited: bool = False, quiet: bool = True) -> Outcome:
        """On the card less its margin. If `unlimited`, it says so but grants any request."""
        self._runs += 1
        folder = self._scratch / str(self._runs)
        folder.mkdir()
        (folder / "plan").write_bytes(pickle.dumps(plan))
        for name in "files", "tmp":  # No run may resume from another's checkpoint.
            shutil.rmtree(self._scratch / name, ignore_errors=True)
            (self._scratch / name).mkdir(exist_ok=True)
        with (folder / "output").open("wb") as output:
            status = self._wait(plan, folder, unlimited, output.fileno() if quiet else 2)
        if (folder / "uncontained").exists():
            raise Error(
                "the script was not run, as nothing here can keep it from saving checkpoints of "
                f"zeros over your files: {(folder / 'uncontained').read_text()}"
            )
        saved = folder / "outcome"
        outcome: Outcome = pickle.loads(saved.read_bytes()) if saved.exists() else Outcome()
        outcome.output = folder / "output" if quiet else None
        if outcome.ending == "crash":
            outcome.failure = Failure(outcome.last_read, _describe(status), "device")
        if (folder / "stray").exists():
            why = (
                "a process that the script started uses the GPU, and is not measured. Name the "
                "script of one rank, with --ranks N in place of its launcher"
            )
            outcome.obstacles.append(Doubt(None, why))
        return outcome

    def _wait(self, plan: Plan, folder: Path, unlimited: bool, output: int) -> int | None:
        """The exit status, or None if it hung."""

        def contain() -> None:
            try:
                _containment.contain(self._scratch)
            except OSError as error:
                (folder / "uncontained").write_text(str(error))
                os._exit(1)

        process = subprocess.Popen(
            [sys.executable, "-m", "bfc.dry_run._inside", folder],
            env=self._environment(plan, folder, unlimited),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=contain,
        )
        try:
            self._warden.write(b"%d\n" % process.pid)
            return process.wait(2 * plan.seconds + 60)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            with contextlib.suppress(ChildProcessError):
                while True:
                    os.waitpid(-process.pid, 0)
            self._warden.write(b"0\n")

    def _environment(self, plan: Plan, folder: Path, unlimited: bool) -> dict[str, str]:
        card, libraries = self.card, self._scratch / "lib"
        major, minor = self._pytorch.cuda.split(".")[:2]
        local_ranks = min(plan.ranks, _RANKS_OF_A_MACHINE)
        sure, sure_with_nccl = (card.obtainable(nccl) - card.margin(nccl) for nccl in (False, True))
        device = {
            "NAME": f"NVIDIA {card.name}" if card in _cards.CARDS else "hollow",
            "COUNT": local_ranks,
            "CAPABILITY": card.capability,
            "MULTIPROCESSORS": card.multiprocessors,
            "CUDA_VERSION": 1000 * int(major) + 10 * int(minor),
            "TOTAL": card.total,
            "FREE": sure,
            "NCCL": sure - sure_with_nccl,
            "OVERDRAFT": _LARGE_CARD if unlimited else 0,
            "STRAY": folder / "stray",
        }
        added: dict[str, object] = {
            **{f"BFC_HOLLOW_{name}": value for name, value in device.items()},
            **{name: self._scratch / name.lower() for name in _CACHES},
            "LD_PRELOAD": _before(
                "LD_PRELOAD", f"{libraries}/libcuda.so.1:{libraries}/redirect.so"
            ),
            "LD_LIBRARY_PATH": _before("LD_LIBRARY_PATH", str(libraries)),
            "TRITON_LIBCUDA_PATH": libraries,
            "BFC_SCRATCH": self._scratch,
            "TMPDIR": self._scratch / "tmp",
            "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(local_ranks))),
            "PYTHONDONTWRITEBYTECODE": 1,
            "PYTHONUNBUFFERED": 1,
            "HF_HUB_OFFLINE": 1,
            "WANDB_MODE": "disabled",
        }
        if plan.ranks > 1:
            added |= dict.fromkeys(["RANK", "LOCAL_RANK", "GROUP_RANK", "ROLE_RANK"], 0)
            added |= {"WORLD_SIZE": plan.ranks, "LOCAL_WORLD_SIZE": local_ranks}
            added |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500}
            added |= {"TORCHELASTIC_RUN_ID": "dry-run"}
        kept = {name: text for name, text in os.environ.items() if not _LAUNCHERS.fullmatch(name)}
        return kept | {name: str(value) for name, value in added.items()}


def _before(variable: str, first: str) -> str:
    return ":".join(filter(None, [first, os.environ.get(variable)]))


def _describe(status: int | None) -> str:
    if status is None:
        return "it hung"
    if status == -signal.SIGKILL:
        return "it was killed, perhaps for lack of RAM, which a model built on the CPU does need"
    return signal.strsignal(-status) or "a signal" if status < 0 else f"exit status {status}"
