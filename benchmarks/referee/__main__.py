"""Races libbfc.so against other allocators, and prints the results as Markdown."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from . import goals, report
from .contestants import BFC, PEERS, PYTORCH, ROOT, Contestant, build_peer, build_with_bazel
from .measure import Workload
from .race import Race
from .sections import CHEAP_FOR_TENSORFLOW, SECTIONS
from .worker import Refusal, Worker

DOCS_MARKER = "<!-- `benchmarks/race --write-docs` writes everything below this line. -->\n"
DOCUMENTED = {*goals.SECTIONS, "holes"}


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [name for name in text.split(",") if name]
        if unknown := set(names) - set(choices):
            raise argparse.ArgumentTypeError(f"{min(unknown)} is not among {','.join(choices)}")
        return names

    return parse


def extra_peer(text: str) -> Contestant:
    name, _, path = text.partition("=")
    if not Path(path).is_file() or name in (BFC, *PEERS):
        raise argparse.ArgumentTypeError("expected a new name, '=' and the path of a library")
    return Contestant.of_library(name, Path(path).resolve())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/race", description=__doc__)
    add = parser.add_argument
    add("traces", nargs="*", type=Path, metavar="TRACE", help="default: the project's own")
    add("--peers", type=some_of(PEERS), help=f"some of {','.join(PEERS)}")
    add("--only", type=some_of(SECTIONS), help=f"some of {','.join(SECTIONS)}")
    add(
        "--add",
        type=extra_peer,
        action="append",
        default=[],
        metavar="NAME=LIBRARY",
        help="also race this library, such as another build of libbfc.so",
    )
    add("--library", type=Path, help="race this libbfc.so as bfc, not the checkout's")
    add("--rounds", type=int, help="turns for each contestant (default: 25, or 7 if brief)")
    add("--goals", action="store_true", help="brief, with only what the table of goals needs")
    add("--quick", action="store_true", help="brief, and without traces with over 8 GiB live")
    add("--no-build", action="store_true", help="use what is in bazel-bin as it is")
    add("--write-docs", action="store_true", help="update docs/performance.md and docs/race.svg")
    arguments = parser.parse_intermixed_args()
    arguments.brief = arguments.goals or arguments.quick
    for name, default in {
        "peers": goals.PEERS if arguments.goals else PEERS,
        "only": goals.SECTIONS if arguments.goals else SECTIONS,
        "rounds": 7 if arguments.brief else 25,
    }.items():
        if getattr(arguments, name) is None:
            setattr(arguments, name, default)
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.library and not arguments.library.is_file():
        parser.error(f"there is no file {arguments.library}")
    whole = set(arguments.only) >= DOCUMENTED and set(arguments.peers) == set(PEERS)
    if arguments.write_docs and (arguments.brief or not whole):
        parser.error(f"--write-docs needs every peer, and all of {','.join(sorted(DOCUMENTED))}")
    return arguments


def trace_workloads(paths: list[Path], reader: Worker, scratch: Path) -> list[Workload]:
    paths = paths or [*ROOT.glob("benchmarks/traces/*.gz"), *ROOT.glob("examples/*.csv.gz")]
    titles = [path.name.removesuffix(".gz").removesuffix(".csv") for path in paths]
    if len(set(titles)) < len(titles):
        titles = [str(path) for path in paths]
    return [
        Workload.of_trace(title, path, scratch / str(number), reader)
        for number, (title, path) in enumerate(sorted(zip(titles, paths, strict=True)))
    ]


def run(race: Race, sections: Collection[str]) -> str:
    """Prints every table, and returns those that the docs keep."""
    names = [contestant.name for contestant in race.everyone]

    def say(heading: str, tables: Iterable[report.Table]) -> list[str]:
        print(f"### {heading}\n", flush=True)
        kept = []
        for table in tables:
            if not table.rows:
                continue
            print(table.markdown(names), flush=True)
            if table.key:
                race.tables[table.key] = table.rows
            if table.in_docs:
                kept.append(table.markdown(names))
        return [f"### {heading}\n", *kept] if kept else []

    parts = []
    for name in sections:
        started = time.monotonic()
        heading, section = SECTIONS[name]
        parts += say(heading, section(race))
        print(f"race: {name} took {time.monotonic() - started:.1f} s", file=sys.stderr)
    if lost := "".join(report.losses(race.results)):
        parts.append(
            f"### Where bfc loses\n\nWho was faster, with their speed over bfc's:\n\n{lost}"
        )
        print(parts[-1])
    if (judged := goals.table(race)).rows:
        say("Goals", [judged])
    return "\n".join(parts)


def main() -> None:
    arguments = parse_arguments()
    if not arguments.no_build:
        build_with_bazel(with_bfc=not arguments.library)
    library = arguments.library or ROOT / "bazel-bin/libbfc.so"
    bfc = Contestant(BFC, library.resolve(), is_bfc=True)
    # Only these sections have PyTorch's allocator, and its install is large.
    with_pytorch = {"calls", "frameworks"} & set(arguments.only)
    peers = [name for name in arguments.peers if name != PYTORCH or with_pytorch]
    contestants = [bfc, *arguments.add, *map(build_peer, peers)]
    with tempfile.TemporaryDirectory() as scratch:
        with Worker(bfc) as reader:
            traces = trace_workloads(arguments.traces, reader, Path(scratch))
        race = Race(contestants, traces, arguments.rounds, arguments.brief)
        if arguments.quick:
            race.traces = race.traces_up_to(CHEAP_FOR_TENSORFLOW)
        results = run(race, arguments.only)
    if arguments.write_docs:
        page = ROOT / "docs/performance.md"
        page.write_text(f"{page.read_text().partition(DOCS_MARKER)[0]}{DOCS_MARKER}\n{results}")
        (ROOT / "docs/race.svg").write_text(report.chart(report.speedups(race.headlines)))


try:
    main()
except (Refusal, OSError, subprocess.CalledProcessError) as error:
    print(f"race: {error}", file=sys.stderr)
    sys.exit(2)
