"""The command line of `bfc dry-run`."""

import argparse
import os
import re
import sys
from pathlib import Path

from bfc import _snapshot
from bfc._native import Error
from bfc.dry_run import _cards, _runner, _verdict
from bfc.dry_run._answer import Answer
from bfc.dry_run._outcome import Plan


def main(arguments: list[str]) -> None:
    flags = _parse(arguments)
    try:
        fits = _answer(flags)
    except (Error, OSError) as error:
        print(f"bfc: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(1 if flags.fail_on_oom and not fits else 0)


def _answer(flags: argparse.Namespace) -> bool:
    pytorch = _runner.PyTorch.find()
    plan = Plan(flags.command, flags.module, flags.ranks, flags.seconds)
    with _runner.prepared(flags.gpu, pytorch) as runner:
        number = None
        if flags.largest:
            number, verdict = _verdict.find_largest(runner, plan, *flags.largest)
        else:
            verdict = _verdict.assess(runner, plan)
        answer = Answer(verdict, flags.gpu, plan, pytorch, number)
        print(answer.json(flags.dump) if flags.json else answer.text())
        if flags.dump and verdict.seen.snapshot:
            _snapshot.write(Path(flags.dump), verdict.seen.snapshot.read_bytes())
        elif flags.dump:
            _verdict.progress(f"there is no snapshot to write to {flags.dump}")
    return verdict.word == "fits"


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bfc dry-run",
        usage="%(prog)s --gpu CARD [FLAGS] (script.py | -m module) [ARGS]",
        description="Says whether a PyTorch script fits on a card. It needs no GPU, changes no "
        "file and reaches no network.",
        epilog=f"cards: {', '.join(card.name for card in _cards.CARDS)}",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--gpu", metavar="CARD", required=True, help="a card, or the size that PyTorch can obtain")
    add("--ranks", metavar="N", type=int, default=1, help="play rank 0 of N, as under torchrun")
    add("--seconds", metavar="N", type=float, default=60, help="stop the script after this (60)")
    add("--largest", metavar="LOW:HIGH", help="find the largest {n} in ARGS that fits")
    add("--dump", metavar="FILE", help="save the snapshot, for view, fit and analyze")
    add("--json", action="store_true", help="answer in JSON")
    add("--fail-on-oom", action="store_true", help="exit with 1 unless it fits")
    add("-m", dest="module", action="store_true", help="run a module, as python -m does")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    flags = parser.parse_args(arguments)
    if flags.command[:1] == ["--"]:
        del flags.command[0]
    try:
        flags.gpu = _cards.find(flags.gpu)
        flags.largest = flags.largest and _range(flags.largest)
        _check(flags)
    except ValueError as error:
        parser.error(str(error))
    return flags


def _range(text: str) -> tuple[int, int]:
    ends = re.fullmatch(r"(\d{1,12}):(\d{1,12})", text)
    if not ends or int(ends[1]) > int(ends[2]):
        raise ValueError(f"--largest takes LOW:HIGH, such as 1:256, not {text!r}")
    return int(ends[1]), int(ends[2])


def _check(flags: argparse.Namespace) -> None:
    if not flags.command:
        raise ValueError("name the script to run")
    script, *arguments = flags.command
    if not flags.module and not os.path.isfile(script):
        is_launcher = re.fullmatch(r"python[\d.]*|torchrun|accelerate|deepspeed", script)
        hint = ": name the script alone, with --ranks N if it has several" if is_launcher else ""
        raise ValueError(f"there is no file {script}{hint}")
    if not 1 <= flags.ranks <= 1 << 17:
        raise ValueError("--ranks must be from 1 to 131072")
    if not 0 < flags.seconds <= 1e6:
        raise ValueError("--seconds must be above 0, and at most 1000000")
    if flags.largest and not any("{n}" in argument for argument in arguments):
        raise ValueError("--largest needs {n} among the script's arguments")
    if flags.dump:
        dump = Path(flags.dump)
        if dump.is_dir() or not dump.absolute().parent.is_dir():
            raise ValueError(f"--dump {dump} is not a file in a folder that exists")
        if dump.exists() and not flags.module and dump.samefile(script):
            raise ValueError("--dump would overwrite the script")
