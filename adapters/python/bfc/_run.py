"""`python -m bfc run`: starts a script, and takes over the memory of the libraries it imports."""

import argparse
import atexit
import contextlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import bfc
from bfc import _job, _native, _output_paths, _script, _watch
from bfc._allocator import Allocator
from bfc._import_hook import after_import
from bfc._native import Error
from bfc._options import Options
from bfc.tensorflow import _CPU_ONLY


def main(arguments: list[str]) -> None:
    flags = _parse(arguments)
    try:
        _check_paths(flags)
        record, dump = (path and _output_paths.claim(path) for path in (flags.record, flags.dump))
        if not flags.watch:
            _take_over(flags, record, dump)
    except (Error, OSError, ValueError) as error:
        _refuse(error)
    with _watch.watching(dump, flags.events) if flags.watch else contextlib.nullcontext():
        _script.execute(flags.command, flags.module)


def _take_over(flags: argparse.Namespace, record: Path | None, dump: Path | None) -> None:
    if flags.stacks:
        _native.record_stacks(True)
        atexit.register(_native.record_stacks, False)  # Operators may run as Python shuts down.
    options = Options(flags.conf)
    if options.backing == "simulated":
        raise ValueError("a script needs real memory: pass backing=host or backing=cuda")
    if options.backing == "cuda":
        if flags.tensorflow:
            raise ValueError(_CPU_ONLY)
        options.check()
        after_import("tensorflow", lambda: _mention_unbacked_tensorflow(_CPU_ONLY))
        _after_import("torch", _job.CudaJob(options, record, dump).install)
    else:
        _back_host(flags, _job.start_on_host(options, record, dump))


def _back_host(flags: argparse.Namespace, allocator: Allocator) -> None:
    _install_after_import("numpy", bfc.numpy.install, allocator)
    _install_after_import("torch", bfc.torch.install, allocator)
    if flags.tensorflow:
        _install_after_import("tensorflow", bfc.tensorflow.install, allocator)
    else:
        after_import(
            "tensorflow", lambda: _mention_unbacked_tensorflow("pass --tensorflow for that")
        )


def _mention_unbacked_tensorflow(advice: str) -> None:
    print(f"bfc: TensorFlow's tensors are not backed by the pool: {advice}", file=sys.stderr)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bfc run",
        usage="%(prog)s [FLAGS] [-m] script.py [ARGS]",
        description="Runs a Python script, with bfc behind its tensors and arrays.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--conf", default="", metavar="OPTIONS", help="such as limit=8GiB; wins over BFC_CONF")
    add(
        "--record",
        type=_output_paths.filled_in,
        metavar="TRACE",
        help="write every allocation and free as CSV",
    )
    add(
        "--dump",
        type=_output_paths.filled_in,
        metavar="FILE",
        help="dump the pool when it first runs out, or on exit (.pb, .pbtxt or .json)",
    )
    add("--tensorflow", action="store_true", help="back TensorFlow's CPU tensors too")
    add("--stacks", action="store_true", help="put Python's stacks in the trace and the dump")
    add(
        "--watch",
        action="store_true",
        help="keep PyTorch's own CUDA allocator, and explain its failure; --dump is its snapshot",
    )
    add(
        "--events",
        type=int,
        metavar="N",
        help=f"how many events --watch keeps (default {_watch.USUAL_EVENTS})",
    )
    add("-m", dest="module", action="store_true", help="run a module, as python -m does")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    flags = parser.parse_args(arguments)
    if flags.command[:1] == ["--"]:
        del flags.command[0]
    if not flags.command:
        parser.error("name the script to run")
    if flags.watch and (flags.conf or flags.record or flags.stacks or flags.tensorflow):
        parser.error(
            "--watch leaves PyTorch's allocator in place, so it takes none of --conf, --record, "
            "--stacks and --tensorflow"
        )
    if flags.events is not None and not (flags.watch and flags.events > 0):
        parser.error("--events takes a number from 1 up, and needs --watch")
    return flags


def _refuse(error: Exception) -> NoReturn:
    print(f"bfc: {error}", file=sys.stderr)
    sys.exit(2)


def _check_paths(flags: argparse.Namespace) -> None:
    """A mistake here would otherwise cost a file, or show only after hours of training."""
    script = None if flags.module else Path(flags.command[0])
    if script and not script.is_file():
        raise ValueError(f"cannot run {script}: there is no such file")
    paths = [path.resolve() for path in (script, flags.record, flags.dump) if path]
    if len(set(paths)) < len(paths):
        raise ValueError("the script, --record and --dump must be different files")
    for path in filter(None, (flags.record, flags.dump)):
        if path.is_dir() or not (_output_paths.is_stream(path) or os.access(path.parent, os.W_OK)):
            raise ValueError(f"cannot write {path}: it must be a file in a writable directory")


def _install_after_import(
    module: str, install: Callable[[Allocator], None], allocator: Allocator
) -> None:
    _after_import(module, lambda: install(allocator))


def _after_import(module: str, install: Callable[[], None]) -> None:
    def action() -> None:
        try:
            install()
        except Error as error:
            # Not an Exception, which a script that can do without the module might swallow.
            _refuse(error)

    after_import(module, action)
