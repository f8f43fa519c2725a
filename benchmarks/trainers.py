"""Training scripts that take their steps in turns, one process for each allocator.

A script prints a line when it is ready. With --paced it then waits for a line before each step,
and prints the step's loss, seconds and peak of resident bytes as JSON.
"""

import csv
import json
import operator
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from pathlib import Path
from statistics import fmean

BFC = [sys.executable, "-m", "bfc"]

# OpenMP's threads spin for 0.2 s after their last work, and would slow the next trainer.
SETTLE_SECONDS = 0.21


class Trainer:
    """One run of a script, which takes a step when told to."""

    def __init__(self, command: list[str], **variables: str) -> None:
        self.steps: list[dict[str, float]] = []
        self.process = subprocess.Popen(
            [*command, "--paced"],
            env={**os.environ, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._read_line()

    def step(self) -> None:
        time.sleep(SETTLE_SECONDS)
        print(file=self.process.stdin, flush=True)
        self.steps.append(json.loads(self._read_line()))

    def column(self, key: str) -> list[float]:
        return [step[key] for step in self.steps]

    def _read_line(self) -> str:
        assert self.process.stdout is not None
        line: str = self.process.stdout.readline()
        return line or sys.exit(f"{self.process.args!r} stopped early")


def compare(model: str, trainers: dict[str, Trainer], steps: int) -> bool:
    """Prints a table, and returns whether all had the losses of the one named stock."""
    stock = trainers["stock"]
    # Step by step in turns: a shared machine's speed drifts by more than the allocators differ.
    order = deque(trainers.values())
    for _ in range(steps):
        for trainer in order:
            trainer.step()
        order.rotate()

    half = steps // 2
    print(f"{model}, {steps} steps\n")
    print(f"| allocator | mean step | faster | peak after {half} | peak after {steps} | losses |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    stock_seconds, stock_peaks = stock.column("seconds")[1:], stock.column("peak")
    for name, trainer in trainers.items():
        trainer.process.communicate()
        seconds, peaks = trainer.column("seconds")[1:], trainer.column("peak")
        cells = [
            name,
            f"{fmean(seconds):.2f} s ({fmean(seconds) / fmean(stock_seconds):.2f})",
            f"{sum(map(operator.lt, seconds, stock_seconds))} of {len(seconds)}"
            * (name != "stock"),
            *(
                f"{peaks[i] / 2**20:,.0f} MiB ({peaks[i] / stock_peaks[i]:.3f})"
                for i in (half - 1, -1)
            ),
            "same" if trainer.column("loss") == stock.column("loss") else "DIFFERENT",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    print()
    return all(
        trainer.process.returncode == 0 and trainer.column("loss") == stock.column("loss")
        for trainer in trainers.values()
    )


def replay(model: str, script: list[str]) -> bool:
    """Returns whether a recorded run replays to the peak that the live allocator reported."""
    with tempfile.TemporaryDirectory() as scratch:
        trace, dump = f"{scratch}/trace.csv", f"{scratch}/state.json"
        subprocess.check_output([*BFC, "run", "--record", trace, "--dump", dump, *script])
        replayed = json.loads(subprocess.check_output([*BFC, "replay", trace, "--json"]))
        state = json.loads(Path(dump).read_text())
        with Path(trace).open() as rows:
            named = fmean(bool(row["name"]) for row in csv.DictReader(rows) if row["op"] == "a")
    live_peak = int(state["stats"]["peak_bytes_in_use"])
    names = {chunk["op_name"] for chunk in state["chunk"] if chunk.get("op_name")}
    print(f"{model}, recorded: {replayed['allocations']:,} allocations, {named:.1%} named")
    print(f"peak bytes in use: {live_peak:,} live, {replayed['peak_in_use_bytes']:,} replayed")
    print(f"operators in the dump: {', '.join(sorted(names)[:20])}\n", flush=True)
    return bool(replayed["peak_in_use_bytes"] == live_peak)
