"""Runs the script. Its argument is a folder with a Plan, where it leaves an Outcome."""

import atexit
import ctypes
import errno
import faulthandler
import functools
import linecache
import os
import pickle
import re
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any, Literal, NoReturn

from bfc import _script
from bfc._import_hook import after_import
from bfc.dry_run import _frames, _ranks, _reads, _unseen
from bfc.dry_run._outcome import Doubt, Failure, Outcome, Plan
from bfc.dry_run._peaks import Peaks

# As in adapters/hollow/device.h.
_READ, _REFUSAL, _WORKSPACE = range(3)
_Observer = ctypes.CFUNCTYPE(
    None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_uint64, ctypes.c_size_t
)
_device = ctypes.CDLL(None)
_device.hollow_launches.restype = ctypes.c_uint64
_device.hollow_has_nccl.restype = ctypes.c_bool
_exit = os._exit

_READS_COMPARED = 6
_DEVICE_ERROR = re.compile(
    r"CUDA (error|driver)|NVIDIA driver|cudaGetDeviceCount|CU[A-Z]+_STATUS_|cuDNN|cuFFT|NCCL error"
    r"|NVML|hollow device|InductorError|BackendCompilerFailed|/triton/|libcuda\.so"
)
_NETWORK_ERROR = re.compile(r"Offline|LocalEntryNotFound|ConnectionError|URLError|gaierror")


class _Run:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._plan: Plan = pickle.loads((folder / "plan").read_bytes())
        self._outcome = Outcome()
        self._peaks = Peaks(folder / "snapshot.pickle" if self._plan.keeps_snapshot else None)
        self._process = os.getpid()
        self._start = time.monotonic()
        self._lock = threading.RLock()
        self._read_counts: Counter[str] = Counter()
        self._launches_at_read = 0
        self._observer = _Observer(self._observe)
        self._set_frame_hook: Any = lambda hook: None

    def execute(self) -> None:
        faulthandler.enable()
        _device.hollow_observe(self._observer)
        after_import("torch", self._prepare_pytorch)
        after_import("safetensors", _redirect_safetensors)
        threading.Thread(target=self._monitor, daemon=True).start()
        atexit.register(self._finish, "end")  # After the script's threads and its own handlers.
        os._exit = lambda status: self._exited(SystemExit(status))
        _unseen.follow()
        try:
            _script.execute(self._plan.command, self._plan.is_module)
        except SystemExit as error:
            if error.code not in (0, None):
                self._exited(error)

    def _prepare_pytorch(self) -> None:
        torch = sys.modules["torch"]
        optimizers = sys.modules["torch.optim.optimizer"]
        add_group = optimizers.Optimizer.add_param_group

        @functools.wraps(add_group)
        def note_optimizer(*arguments: Any, **options: Any) -> Any:
            self._outcome.has_optimizer = True
            return add_group(*arguments, **options)

        def count_step(*_: Any) -> None:
            if not torch.compiler.is_compiling():
                self._outcome.steps += 1

        def note_out_of_memory(*_: Any) -> None:
            self._outcome.out_of_memory_at = _frames.users_line(
                _frames.stack(sys._getframe().f_back)
            )

        def start() -> None:
            self._peaks.start()
            torch._C._cuda_attach_out_of_memory_observer(note_out_of_memory)

        optimizers.Optimizer.add_param_group = note_optimizer
        optimizers.register_optimizer_step_post_hook(count_step)
        self._set_frame_hook = torch._C._dynamo.eval_frame.set_eval_frame
        # Whichever of its own machine's GPUs the script picks, there are these.
        torch.cuda._device_count_nvml = torch._C._cuda_getDeviceCount
        # Starting CUDA now would come before the script has chosen its allocator's settings.
        torch.cuda._lazy_call(start)
        _ranks.play_rank_zero(self._plan.ranks)

    def _observe(self, event: int, name: bytes, to: int, address: int, size: int) -> None:
        hook = self._set_frame_hook(None)  # Or torch.compile would trace what follows.
        try:
            frames = _frames.stack(sys._getframe().f_back)
            if event == _READ:
                self._answer(_reads.Read(frames, address, size), to)
            elif event == _REFUSAL:
                why = f"{name.decode()} has no stand-in, so what it needs is unknown"
                self._add(self._outcome.obstacles, frames, why)
            else:
                self._outcome.workspace = max(self._outcome.workspace, size)
                why = "cuDNN's workspaces are left out, as only cuDNN on a card knows them"
                self._add(self._outcome.omissions, frames, why)
        finally:
            self._set_frame_hook(hook)

    def _add(self, doubts: list[Doubt], frames: list[FrameType], why: str) -> None:
        if all(doubt.why != why for doubt in doubts):
            doubts.append(Doubt(_frames.users_line(frames), why))
            self._save()

    def _answer(self, read: _reads.Read, to: int) -> None:
        if _reads.is_harmless(read):
            return
        if (value := _reads.true_value(read)) is not None:
            ctypes.memmove(to, value, read.size)
            if read.frames[0].f_code.co_filename.endswith(_reads.GENERATION):
                why = "generate() is taken to go on to its length limit"
                self._add(self._outcome.omissions, read.frames, why)
        else:
            self._make_up(_frames.users_line(read.frames), to, read.size)

    def _make_up(self, line: str, to: int, size: int) -> None:
        earlier = self._read_counts[line]
        if not self._plan.reads_zeros:
            value = _reads.far_from_zero(size, earlier)
            ctypes.memset(to, value[0], size)
            ctypes.memmove(to, value, min(size, len(value)))
        self._count_launches()
        self._read_counts[line] += 1
        self._outcome.last_read = line
        if not earlier:
            self._outcome.reads[line] = []
            self._peaks.sample()
            self._outcome.settled_at = self._peaks.allocations
            self._save()

    def _count_launches(self) -> None:
        launches = _device.hollow_launches()
        counts = self._outcome.reads.get(self._outcome.last_read or "", [])
        if len(counts) < _READS_COMPARED:
            counts.append(launches - self._launches_at_read)
        self._launches_at_read = launches

    def _monitor(self) -> None:
        plan, peaks = self._plan, self._peaks
        while time.monotonic() - self._start < plan.seconds:
            time.sleep(0.05)
            with self._lock:
                peaks.sample()
                peaks.save_if_due()
            if plan.stops_when_steady and self._outcome.steps >= 3 and not peaks.is_growing():
                break
            if plan.stops_at_allocation and peaks.allocations > plan.stops_at_allocation:
                break
        self._outcome.unseen_evaluation = _unseen.evaluation()
        self._finish("limit")

    def _exited(self, exit: SystemExit) -> NoReturn:
        if exit.code == 0 or os.getpid() != self._process:
            self._finish("end", exit.code if isinstance(exit.code, int) else 1)
        if not isinstance(exit.code, int):
            print(exit.code, file=sys.stderr)
        errors = list(_causes(exit))
        if self._outcome.out_of_memory_at and (
            len(errors) == 1 or any(type(error).__name__ == "OutOfMemoryError" for error in errors)
        ):
            self._finish("out_of_memory")
        self._outcome.failure = _failure(errors[1:] or errors, self._outcome.last_read)
        self._finish("error")

    def _finish(
        self, ending: Literal["end", "limit", "out_of_memory", "error"], status: int = 0
    ) -> NoReturn:
        try:
            if os.getpid() == self._process:
                self._lock.acquire()
                outcome = self._outcome
                outcome.seconds = time.monotonic() - self._start
                self._count_launches()
                self._peaks.sample()
                steps, outcome.is_growing = outcome.steps, self._peaks.is_growing()
                outcome.snapshot = self._peaks.finish()
                outcome.settled_at = max(outcome.settled_at, self._peaks.grew_at)
                outcome.uses_nccl = _device.hollow_has_nccl()
                outcome.ending, outcome.steps = ending, steps
                self._save()
        except Exception:
            traceback.print_exc()
        finally:
            _exit(status)

    def _save(self) -> None:
        if os.getpid() == self._process:
            self._outcome.peak = self._peaks.peak
            self._outcome.allocations = self._peaks.allocations
            partial = self._folder / f"outcome.{threading.get_ident()}"
            partial.write_bytes(pickle.dumps(self._outcome))
            partial.replace(self._folder / "outcome")


def _redirect_safetensors() -> None:
    """It renames its file by a bare system call, which is refused rather than redirected."""
    package: Any = sys.modules["safetensors"]
    serialize = package.serialize_file

    def serialize_file(tensor_dict: Any, filename: Any, *rest: Any, **options: Any) -> None:
        with tempfile.TemporaryDirectory() as folder:
            serialize(tensor_dict, f"{folder}/file", *rest, **options)
            os.replace(f"{folder}/file", filename)

    package.serialize_file = serialize_file


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        yield error
        seen.add(id(error))
        error = error.__cause__ or error.__context__


def _failure(errors: list[BaseException], last_read: str | None) -> Failure:
    """`errors` are the one that ended the script, and then its causes."""
    error = errors[0]
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    places = [(frame.f_code.co_filename, line) for frame, line in frames]
    line = _frames.first_of_user(places) or None
    text = f"{type(error).__name__}: {error}".strip().partition("\n")[0][:200]
    if any(
        _NETWORK_ERROR.search(type(each).__name__) or getattr(each, "errno", 0) == errno.ENETUNREACH
        for each in errors
    ):
        names = ("repo_id", "path_or_repo_id", "pretrained_model_name_or_path")
        found = (frame.f_locals.get(name) for frame, _ in frames for name in names)
        return Failure(line, text, "network", next((n for n in found if isinstance(n, str)), None))
    innermost = places[0] if places else ("", 0)
    if _DEVICE_ERROR.search(" ".join([*map(repr, errors), innermost[0]])):
        return Failure(line, text, "device")
    if line and last_read and _checks_a_read(linecache.getline(*innermost), line, last_read):
        return Failure(line, text, "check")
    is_pythons = isinstance(error, ArithmeticError | LookupError | ValueError)
    return Failure(line, text, "python" if is_pythons else "other")


def _checks_a_read(source: str, line: str, read: str) -> bool:
    """An assertion, or an exception raised in a block, within a few lines of the read."""
    (file, _, number), (read_file, _, read_number) = line.rpartition(":"), read.rpartition(":")
    is_near = file == read_file and 0 <= int(number) - int(read_number) <= 3
    return is_near and re.match(r"\s*assert\b|\s+raise\b", source) is not None


if __name__ == "__main__":
    _Run(Path(sys.argv[1])).execute()
