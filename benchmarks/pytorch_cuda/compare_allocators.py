"""The cost of a training step, and a fine-tune's smallest card and driver time, by allocator."""

import argparse
import bisect
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

GIB = 1 << 30
CARDS = range(33 * GIB, 41 * GIB, GIB // 4)
EXPANDABLE = "stock, expandable_segments"


class Worker:
    def __init__(self, *launcher: str, settings: str = "") -> None:
        self._process = subprocess.Popen(
            [sys.executable, *launcher, Path(__file__).with_name("jobs.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "PYTORCH_CUDA_ALLOC_CONF": settings},
        )

    def run(self, job: str, card: int) -> Any:
        assert self._process.stdin and self._process.stdout
        print(job, card, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def print_steps(workers: dict[str, Worker], rounds: int) -> None:
    # In turns, because a machine's speed drifts by more than the allocators differ.
    turns = [{n: w.run("repeat_step", 80 * GIB) for n, w in workers.items()} for _ in range(rounds)]
    for name in workers:
        median = statistics.median(s for turn in turns for s in turn[name]["seconds"])
        print(f"{name:28}{1000 * median:7.2f} ms a step, {turns[-1][name]['calls']:,} driver calls")


def smallest_card(worker: Worker) -> int:
    fits = bisect.bisect(CARDS, False, key=lambda card: worker.run("fine_tune", card) is not None)
    return CARDS[fits]


def print_cards(workers: dict[str, Worker]) -> None:
    smallest = {name: smallest_card(worker) for name, worker in workers.items()}
    for name, worker in workers.items():
        cards = (80 * GIB, max(smallest[name], smallest[EXPANDABLE]))
        times = [f"{worker.run('fine_tune', card):.3f} s on {card / GIB:g} GiB" for card in cards]
        print(f"{name:28}{smallest[name] / GIB:7.2f} GiB at least; in the driver", *times, sep=", ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["steps", "cards"])
    parser.add_argument("--rounds", type=int, default=15, help="of 20 timed steps each")
    flags = parser.parse_args()
    workers = {
        "stock": Worker(),
        EXPANDABLE: Worker(settings="expandable_segments:True"),
        "bfc": Worker("-m", "bfc", "run", "--conf", "backing=cuda"),
        "bfc, page_size=2MiB": Worker("-m", "bfc", "run", "--conf", "backing=cuda,page_size=2MiB"),
    }
    if flags.only != "cards":
        print_steps(workers, flags.rounds)
    if flags.only != "steps":
        print_cards(workers)


if __name__ == "__main__":
    main()
