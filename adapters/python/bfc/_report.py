"""One explanation for a job, of the process that fared worst, and a line for each other."""

import contextlib
import json
import sys
from typing import TypedDict

from bfc import _command
from bfc._native import Error
from bfc._rank import say


class Entry(TypedDict):
    """What a process has to tell."""

    rank: int | None
    process: int
    failed: bool  # Else SIGTERM came.
    path: str | None  # Of its snapshot.
    text: str | None  # The explanation, where that file cannot give it.


def tell(entries: list[Entry]) -> None:
    candidates = [entry for entry in entries if entry["failed"]] or entries
    headlines = _headlines(candidates)
    places = {path: place for place, path in enumerate(headlines)}
    worst = min(candidates, key=lambda entry: places.get(entry["path"], len(places)))
    try:
        text = worst["text"] or _command.run("analyze", str(worst["path"]))
    except Error as error:
        text = f"{error}\n"
    place = f", on {_name(worst)}" if len(entries) > 1 or worst["rank"] is not None else ""
    lines = [f"the job {_fate(worst)}{place}.\n", text]
    if worst["path"]:
        lines.append(f"The snapshot is in {worst['path']}. `bfc view` draws it.")
    for entry in sorted(entries, key=lambda entry: (entry["rank"] or 0, entry["process"])):
        if entry is not worst:
            lines.append(_line(entry, headlines.get(entry["path"], "")))
    if worst["failed"]:
        with contextlib.suppress(OSError, ValueError, RuntimeError, AttributeError):
            sys.stdout.flush()
    say("\n".join(lines), as_rank=False)


def _headlines(entries: list[Entry]) -> dict[str | None, str]:
    """By path, worst first."""
    paths = [entry["path"] for entry in entries if entry["path"] and not entry["text"]]
    headlines: dict[str | None, str] = {}
    if len(paths) > 1:
        with contextlib.suppress(Error):
            for report in json.loads(_command.run("analyze", "--json", *paths))["reports"]:
                headlines.setdefault(report["file"], report["headline"])
    return headlines


def _line(entry: Entry, headline: str) -> str:
    file = f" ({entry['path']})" if entry["path"] else ""
    return f"Also, {_name(entry)} {_fate(entry)}{file}. {headline.partition('. ')[0]}".rstrip()


def _name(entry: Entry) -> str:
    return f"process {entry['process']}" if entry["rank"] is None else f"rank {entry['rank']}"


def _fate(entry: Entry) -> str:
    return "ran out of memory" if entry["failed"] else "was sent SIGTERM"
