"""Gives one process what `bfc run` was asked for: the script's own, or any below it."""

import atexit
import dataclasses
import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import bfc
from bfc import _ending, _job, _native, _output_paths, _roll, _watch
from bfc._allocator import Allocator
from bfc._import_hook import after_import
from bfc._native import PACKAGE, Error
from bfc._options import Options
from bfc._rank import say
from bfc.tensorflow import _CPU_ONLY

_NO_GPU = "neither this process nor any below it used a GPU through PyTorch"
# They import PyTorch only to start others, whose files they must not take.
_LAUNCHERS = (
    *("torchrun", "torch.distributed.run", "torch.distributed.launch", "deepspeed"),
    *("accelerate", "accelerate-launch", "accelerate.commands.launch"),
)


@dataclasses.dataclass(frozen=True)
class Flags:
    conf: str
    record: str | None  # These two are absolute, with {pid} and {rank} still to fill in.
    dump: str | None
    tensorflow: bool
    stacks: bool
    watch: bool
    events: int
    roll: str
    began: float


_started = False


def hand_down(flags: Flags) -> None:
    """To every Python that is started from now on. See _startup/sitecustomize.py."""
    os.environ["BFC_RUN"] = json.dumps(dataclasses.asdict(flags))
    os.environ["BFC_RUN_IMPORTS"] = "torch" if _is_for_gpus(flags) else "torch numpy tensorflow"
    folders = (str(PACKAGE / "_startup"), os.environ.get("PYTHONPATH"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))


def inherit(text: str) -> None:
    if not _started:  # Else this process is a `bfc run` itself, whose flags win.
        start(Flags(**json.loads(text)), lazily=True)


def start(flags: Flags, *, lazily: bool = False) -> None:
    """`lazily`, nothing is made or written until a library that it is for has been imported."""
    global _started
    _started = True
    _roll.belong_to(flags.roll, flags.began)
    if not _is_for_gpus(flags):
        _back_host(flags, lazily)
        return
    begin = functools.partial(_watch_gpus if flags.watch else _back_gpus, flags)
    if lazily:
        after_import("torch", begin)
    else:
        begin()


def refuse(error: Exception) -> NoReturn:
    say(str(error))
    sys.exit(2)


def _is_for_gpus(flags: Flags) -> bool:
    return flags.watch or Options(flags.conf).backing == "cuda"


def _watch_gpus(flags: Flags) -> None:
    _roll.lead(f"{_NO_GPU}, so there was nothing to watch")
    _ending.at_sigterm()
    _watch.Watch(flags.dump, flags.events, flags.began, greet=True)


def _back_gpus(flags: Flags) -> None:
    unwritten = " and ".join(filter(None, (flags.record, flags.dump)))
    _roll.lead(f"{_NO_GPU}, so bfc backed nothing{unwritten and f' and did not write {unwritten}'}")
    _record_stacks(flags)
    job = _job.CudaJob(Options(flags.conf), lambda: _claim(flags), writes=bool(unwritten))
    after_import("tensorflow", lambda: _mention_unbacked_tensorflow(_CPU_ONLY))
    _after_import("torch", job.install)


def _back_host(flags: Flags, lazily: bool) -> None:
    @functools.cache
    def allocator() -> Allocator:
        _record_stacks(flags)
        return _job.start_on_host(Options(flags.conf), lambda: _claim(flags))

    if not lazily:
        allocator()
    elif any(Path(word).name in _LAUNCHERS for word in sys.orig_argv[1:3]):
        return
    _after_import("numpy", lambda: bfc.numpy.install(allocator()))
    _after_import("torch", lambda: bfc.torch.install(allocator()))
    if flags.tensorflow:
        _after_import("tensorflow", lambda: bfc.tensorflow.install(allocator()))
    else:
        advice = "pass --tensorflow for that"
        after_import("tensorflow", lambda: _mention_unbacked_tensorflow(advice))


def _claim(flags: Flags) -> tuple[Path | None, Path | None]:
    record, dump = (
        _output_paths.claim(_output_paths.filled_in(template), flags.began) if template else None
        for template in (flags.record, flags.dump)
    )
    return record, dump


def _record_stacks(flags: Flags) -> None:
    if flags.stacks:
        _native.record_stacks(True)
        atexit.register(_native.record_stacks, False)  # Operators may run as Python shuts down.


def _mention_unbacked_tensorflow(advice: str) -> None:
    say(f"TensorFlow's tensors are not backed by the pool: {advice}")


def _after_import(module: str, install: Callable[[], None]) -> None:
    def action() -> None:
        try:
            install()
        except (Error, ValueError) as error:
            # Not an Exception, which a script that can do without the module might swallow.
            refuse(error)

    after_import(module, action)
