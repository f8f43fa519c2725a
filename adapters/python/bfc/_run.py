"""`python -m bfc run`: starts a script, and takes over the memory of the libraries it imports."""

import argparse
import atexit
import builtins
import os
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import bfc
from bfc import _native
from bfc._allocator import Allocator, _DumpingAllocator
from bfc._import_hook import after_import
from bfc._native import Error


def main(arguments: list[str]) -> None:
    flags = _parse(arguments)
    try:
        _check_paths(flags)
        allocator = _create(flags.conf, flags.dump)
        if flags.record:
            allocator.record(flags.record)
    except (Error, OSError, ValueError) as error:
        _refuse(error)
    if flags.dump:
        _dump_at_exit(allocator, flags.dump)
    if not _native.is_cuda(allocator._handle):
        _install_after_import("numpy", bfc.numpy.install, allocator)
    _install_after_import("torch", bfc.torch.install, allocator)
    _execute(flags.command, flags.module)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bfc run",
        usage="%(prog)s [--conf OPTIONS] [--record TRACE] [--dump FILE] [-m] script.py [ARGS]",
        description="Runs a Python script, with bfc behind its tensors and arrays.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--conf", default="", metavar="OPTIONS", help="such as limit=8GiB; wins over BFC_CONF")
    add("--record", type=Path, metavar="TRACE", help="write every allocation and free as CSV")
    add(
        "--dump",
        type=lambda name: Path(name).absolute(),  # The script may change directory.
        metavar="FILE",
        help="dump the pool when it first runs out, or on exit (.pb, .pbtxt or .json)",
    )
    add("-m", dest="module", action="store_true", help="run a module, as python -m does")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    flags = parser.parse_args(arguments)
    if flags.command[:1] == ["--"]:
        del flags.command[0]
    if not flags.command:
        parser.error("name the script to run")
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
    if flags.dump and (flags.dump.is_dir() or not os.access(flags.dump.parent, os.W_OK)):
        raise ValueError(f"cannot write {flags.dump}: it must be a file in a writable directory")


def _create(options: str, dump: Path | None) -> Allocator:
    allocator = _DumpingAllocator(options, dump) if dump else Allocator(options)
    if not (_native.is_host_accessible(allocator._handle) or _native.is_cuda(allocator._handle)):
        raise ValueError("a script needs real memory: pass backing=host or backing=cuda")
    return allocator


def _dump_at_exit(allocator: Allocator, path: Path) -> None:
    def revision() -> tuple[int, int] | None:
        return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else None

    process, at_start = os.getpid(), revision()

    @atexit.register
    def dump() -> None:
        # The file, not our statistics, tells of a failure: it may have been a forked worker's.
        if os.getpid() == process and revision() == at_start:
            try:
                allocator.dump(path)
            except Error as error:
                print(f"bfc: {error}", file=sys.stderr)


def _install_after_import(
    module: str, install: Callable[[Allocator], None], allocator: Allocator
) -> None:
    def action() -> None:
        try:
            install(allocator)
        except Error as error:
            # Not an Exception, which a script that can do without the module might swallow.
            _refuse(error)

    after_import(module, action)


def _execute(command: list[str], is_module: bool) -> None:
    sys.argv = command
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(command[0]))
    try:
        if is_module:
            results = runpy.run_module(command[0], run_name="__main__", alter_sys=True)
            vars(_new_main()).update(results)
        else:
            # Not runpy, which drops the script's module at its last line, before its threads and
            # exit handlers have finished with it.
            path = os.path.abspath(command[0])
            scope = vars(_new_main())
            scope.update(__file__=path, __loader__=SourceFileLoader("__main__", path))
            exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), scope)
    except Exception as error:
        # The traceback starts in the script, as it would without bfc.
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)


def _new_main() -> ModuleType:
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __cached__=None)
    return module
