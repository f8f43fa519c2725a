"""The `bfc` command: `run` and `dry-run` are in Python, and the others are a native program."""

import os
import signal
import subprocess
import sys

from bfc._native import PACKAGE

_HELP = """With Python:
  bfc run [--watch | --conf OPTIONS] [--dump FILE] (script.py ARGS | -- COMMAND)
  bfc dry-run --gpu CARD script.py ARGS    Will it fit? Needs no GPU."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["run"]:
        from bfc import _run

        _run.main(arguments[1:])
        return
    if arguments[:1] == ["dry-run"]:
        from bfc.dry_run import _cli

        _cli.main(arguments[1:])
        return
    program = PACKAGE / "bin" / "bfc"
    if arguments in ([], ["-h"], ["--help"]):
        status = subprocess.call([program, *arguments])
        print(_HELP, file=sys.stdout if status == 0 else sys.stderr)
        sys.exit(status)
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, ["bfc", *arguments])


if __name__ == "__main__":
    main()
