"""Runs train.py under each allocator, and prints a table of time and memory.

Exits with 1 if any losses differ from those of stock PyTorch, or if a recorded run does not
replay to the peak that the live allocator reported.
"""

import argparse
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

TRAIN = str(Path(__file__).with_name("train.py"))
BFC = [sys.executable, "-m", "bfc"]
DEFAULT_STEPS = {"transformer": 12, "resnet50": 4}

# OpenMP's threads spin for 0.2 s after their last work, and would slow the next trainer.
SETTLE_SECONDS = 0.21


class Trainer:
    """One run of train.py, which takes a step when told to."""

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


def compare(model: str, steps: int, tcmalloc: str) -> bool:
    script = [TRAIN, model, f"--steps={steps}"]
    stock = Trainer([sys.executable, *script])
    trainers = {
        "stock": stock,
        "tcmalloc": Trainer([sys.executable, *script], LD_PRELOAD=tcmalloc),
        "bfc": Trainer([*BFC, "run", *script]),
    }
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


def replay(model: str, steps: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        trace, dump = f"{scratch}/trace.csv", f"{scratch}/state.json"
        script = [TRAIN, model, f"--steps={steps}"]
        subprocess.check_output([*BFC, "run", "--record", trace, "--dump", dump, *script])
        replayed = json.loads(subprocess.check_output([*BFC, "replay", trace, "--json"]))
        state = json.loads(Path(dump).read_text())
    live_peak = int(state["stats"]["peak_bytes_in_use"])
    names = {chunk["op_name"] for chunk in state["chunk"] if chunk.get("op_name")}
    print(f"{model}, recorded: {replayed['allocations']:,} allocations")
    print(f"peak bytes in use: {live_peak:,} live, {replayed['peak_in_use_bytes']:,} replayed")
    print(f"operators in the dump: {', '.join(sorted(names))}\n", flush=True)
    return bool(replayed["peak_in_use_bytes"] == live_peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tcmalloc", required=True, help="the library to preload")
    parser.add_argument("--model", choices=DEFAULT_STEPS, help="default: each")
    parser.add_argument("--steps", type=int, help="at least 2, since the first is not timed")
    parser.add_argument("--replay", action="store_true", help="record and replay instead")
    flags = parser.parse_args()
    if flags.steps is not None and flags.steps < 2:
        parser.error("it takes at least 2 steps")

    # The one-off compilation is no part of a training run.
    warm_up = "import bfc; bfc.torch.install(bfc.Allocator())"
    subprocess.check_call([sys.executable, "-c", warm_up])
    passed = True
    for model in [flags.model] if flags.model else DEFAULT_STEPS:
        steps = flags.steps or DEFAULT_STEPS[model]
        if flags.replay:
            passed &= replay(model, steps)
        else:
            passed &= compare(model, steps, flags.tcmalloc)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
