"""`bfc run`: starts a script in this process, or any command in its place."""

import argparse
import dataclasses
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path
from typing import NoReturn

from bfc import _ending, _output_paths, _process, _script, _snapshot
from bfc._native import Error
from bfc._options import Options
from bfc.tensorflow import _CPU_ONLY


def main(arguments: list[str]) -> None:
    parsed = _parse(arguments)
    flags = _process.Flags(
        conf=parsed.conf,
        record=parsed.record,
        dump=parsed.dump,
        tensorflow=parsed.tensorflow,
        stacks=parsed.stacks,
        watch=parsed.watch,
        events=parsed.events or _snapshot.USUAL_EVENTS,
        roll=os.path.join(tempfile.gettempdir(), f"bfc-run-{os.urandom(16).hex()}"),
        began=time.time(),
    )
    try:
        _check_paths(parsed)
        if not flags.watch:
            _check_options(flags)
        if parsed.is_program:
            _process.hand_down(flags)
            _become(parsed.command)
        # A pipe is the script's alone: another's bytes would be mixed with its own.
        record, dump = (
            None if path and _output_paths.is_stream(Path(path)) else path
            for path in (flags.record, flags.dump)
        )
        _process.hand_down(dataclasses.replace(flags, record=record, dump=dump))
        _process.start(flags)
    except (Error, OSError, ValueError) as error:
        _process.refuse(error)
    try:
        _script.execute(parsed.command, parsed.module)
    except BaseException as error:
        _ending.note(error)
        raise
    _ending.note(None)


def _become(command: list[str]) -> NoReturn:
    """With no process in between, its status, signals and terminal are its own."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and it would too.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        raise ValueError(f"cannot run {command[0]}: {error.strerror}") from error


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bfc run",
        usage="%(prog)s [FLAGS] [-m] script.py [ARGS]\n       %(prog)s [FLAGS] -- COMMAND [ARGS]",
        description="Runs a Python script or any command, with bfc behind the tensors and arrays "
        "of every Python process in it.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--conf", default="", metavar="OPTIONS", help="such as limit=8GiB; wins over BFC_CONF")
    add(
        "--record",
        type=os.path.abspath,
        metavar="TRACE",
        help="write every allocation and free as CSV",
    )
    add(
        "--dump",
        type=os.path.abspath,
        metavar="FILE",
        help="dump the pool when it runs out, at SIGTERM or on exit (.pb, .pbtxt or .json)",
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
        help=f"how many events --watch keeps (default {_snapshot.USUAL_EVENTS})",
    )
    add("-m", dest="module", action="store_true", help="run a module, as python -m does")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    flags = parser.parse_args(arguments)
    if flags.command[:1] == ["--"]:
        del flags.command[0]
    if not flags.command:
        parser.error("name the script to run, or a command after --")
    # A file that is no program is a script, with or without the dashes.
    name, dashes = flags.command[0], arguments[: -len(flags.command)][-1:] == ["--"]
    is_script = flags.module or not dashes or os.path.isfile(name) and not shutil.which(name)
    flags.is_program = not is_script
    if flags.watch and (flags.conf or flags.record or flags.stacks or flags.tensorflow):
        parser.error(
            "--watch leaves PyTorch's allocator in place, so it takes none of --conf, --record, "
            "--stacks and --tensorflow"
        )
    if flags.events is not None and not (flags.watch and flags.events > 0):
        parser.error("--events takes a number from 1 up, and needs --watch")
    return flags


def _check_options(flags: _process.Flags) -> None:
    options = Options(flags.conf)
    if options.backing == "simulated":
        raise ValueError("a script needs real memory: pass backing=host or backing=cuda")
    if options.backing == "cuda" and flags.tensorflow:
        raise ValueError(_CPU_ONLY)
    options.check()


def _check_paths(flags: argparse.Namespace) -> None:
    """A mistake here would otherwise cost a file."""
    name = flags.command[0]
    if flags.is_program:
        scripts = [word for word in flags.command if word == name or word.endswith(".py")]
    else:
        scripts = [] if flags.module else [name]
        if scripts and not os.path.isfile(name):
            hint = ". To run a command, put -- before it" if shutil.which(name) else ""
            raise ValueError(f"cannot run {name}: there is no such file{hint}")
    outputs = [_output_paths.filled_in(path) for path in (flags.record, flags.dump) if path]
    paths = [*{os.path.realpath(script) for script in scripts}, *map(os.path.realpath, outputs)]
    if len(set(paths)) < len(paths):
        raise ValueError("the script, --record and --dump must be different files")
    for path in outputs:
        _output_paths.check(path)
