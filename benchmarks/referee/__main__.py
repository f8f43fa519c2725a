"""Races libbfc.so against other allocators, and prints the results as Markdown."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from pathlib import Path

from . import report
from .contestants import BFC, PEERS, ROOT, Contestant, build_peer, build_with_bazel
from .measure import Workload
from .sections import CHEAP_FOR_TENSORFLOW, SECTIONS, Race
from .worker import Refusal

DOCS_MARKER = "<!-- `benchmarks/race --write-docs` writes everything below this line. -->\n"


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
    return Contestant(name, Path(path).resolve())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/race", description=__doc__)
    add = parser.add_argument
    add("traces", nargs="*", type=Path, metavar="TRACE", help="default: the project's own")
    add("--peers", type=some_of(PEERS), default=list(PEERS), help=f"some of {','.join(PEERS)}")
    add("--only", type=some_of(SECTIONS), default=SECTIONS, help=f"some of {','.join(SECTIONS)}")
    add(
        "--add",
        type=extra_peer,
        action="append",
        default=[],
        metavar="NAME=LIBRARY",
        help="also race this library, such as another build of libbfc.so",
    )
    add("--rounds", type=int, default=25, help="turns that each contestant gets (default: 25)")
    add("--quick", action="store_true", help="leave out traces with over 8 GiB live")
    add("--no-build", action="store_true", help="use what is in bazel-bin as it is")
    add("--write-docs", action="store_true", help="update docs/performance.md and docs/race.svg")
    arguments = parser.parse_intermixed_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    whole = set(arguments.only) == set(SECTIONS) and set(arguments.peers) == set(PEERS)
    if arguments.write_docs and (arguments.quick or not whole):
        parser.error("--write-docs needs the whole race")
    return arguments


def trace_workloads(paths: list[Path]) -> list[Workload]:
    paths = paths or [*ROOT.glob("benchmarks/traces/*.gz"), *ROOT.glob("examples/*.csv.gz")]
    titles = [path.name.removesuffix(".gz").removesuffix(".csv") for path in paths]
    if len(set(titles)) < len(titles):
        titles = [str(path) for path in paths]
    return [
        Workload(title, "trace", path) for title, path in sorted(zip(titles, paths, strict=True))
    ]


def run(race: Race, sections: Collection[str]) -> str:
    names = [contestant.name for contestant in race.contestants]
    parts = []

    def say(text: str) -> None:
        parts.append(text)
        print(text, flush=True)

    for name in sections:
        started = time.monotonic()
        heading, section = SECTIONS[name]
        say(f"### {heading}\n")
        for table in section(race):
            if table.rows:
                say(table.markdown(names))
        print(f"race: {name} took {time.monotonic() - started:.1f} s", file=sys.stderr)
    if lost := "".join(report.losses(race.results)):
        say(f"### Where bfc loses\n\nWho was faster, with their speed over bfc's:\n\n{lost}")
    return "\n".join(parts)


def main() -> None:
    arguments = parse_arguments()
    if not arguments.no_build:
        build_with_bazel()
    bfc = Contestant(BFC, ROOT / "bazel-bin/libbfc.so")
    contestants = [bfc, *arguments.add, *map(build_peer, arguments.peers)]
    race = Race(contestants, trace_workloads(arguments.traces), arguments.rounds)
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
