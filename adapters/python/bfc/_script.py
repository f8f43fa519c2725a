"""Runs a script or module as `python` would, for `bfc run`."""

import builtins
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType


def execute(command: list[str], is_module: bool) -> None:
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
        raise SystemExit(1) from error


def _new_main() -> ModuleType:
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __cached__=None)
    return module
