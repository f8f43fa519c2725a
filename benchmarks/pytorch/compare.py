"""Runs train.py under each allocator, and prints a table of time and memory.

Exits with 1 if any losses differ from those of stock PyTorch, or if a recorded run does not
replay to the peak that the live allocator reported.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean, median
from typing import Any

TRAIN = str(Path(__file__).with_name("train.py"))
BFC = [sys.executable, "-m", "bfc"]
DEFAULT_STEPS = {"transformer": 20, "language_model": 10, "resnet50": 4}


def output_of(command: list[str], **variables: str) -> Any:
    return json.loads(subprocess.check_output(command, env={**os.environ, **variables}))


def compare(model: str, steps: int, rounds: int, tcmalloc: str) -> bool:
    script = [TRAIN, model, f"--steps={steps}"]
    runs: dict[str, list[Any]] = {"stock": [], "tcmalloc": [], "bfc": []}
    for _ in range(rounds):  # In turns, so that a slow minute does not fall on one allocator.
        runs["stock"].append(output_of([sys.executable, *script]))
        runs["tcmalloc"].append(output_of([sys.executable, *script], LD_PRELOAD=tcmalloc))
        runs["bfc"].append(output_of([*BFC, "run", *script]))

    def seconds(name: str) -> float:
        return median(fmean(run["step_seconds"][1:]) for run in runs[name])

    def peak(name: str) -> float:
        return median(float(run["peak_resident_bytes"]) for run in runs[name])

    same = {
        name: all(run["losses"] == runs["stock"][0]["losses"] for run in runs[name])
        for name in runs
    }
    print(f"{model}, {steps} steps, median of {rounds}\n")
    print("| allocator | step | of stock | peak resident | of stock | losses |")
    print("| --- | ---: | ---: | ---: | ---: | --- |")
    for name in runs:
        print(
            f"| {name} | {seconds(name):.2f} s | {seconds(name) / seconds('stock'):.2f}"
            f" | {peak(name) / 2**20:,.0f} MiB | {peak(name) / peak('stock'):.2f}"
            f" | {'same' if same[name] else 'DIFFERENT'} |"
        )
    print(flush=True)
    return all(same.values())


def replay(model: str, steps: int) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        trace, dump = f"{scratch}/trace.csv", f"{scratch}/state.json"
        output_of(
            [*BFC, "run", "--record", trace, "--dump", dump, TRAIN, model, f"--steps={steps}"]
        )
        replayed = output_of([*BFC, "replay", trace, "--json"])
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
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--replay", action="store_true", help="record and replay instead")
    flags = parser.parse_args()
    if flags.rounds < 1 or (flags.steps is not None and flags.steps < 2):
        parser.error("it takes at least 1 round of 2 steps")

    # The one-off compilation is no part of a training run.
    warm_up = "import bfc; bfc.torch.install(bfc.Allocator())"
    subprocess.check_call([sys.executable, "-c", warm_up])
    passed = True
    for model in [flags.model] if flags.model else DEFAULT_STEPS:
        steps = flags.steps or DEFAULT_STEPS[model]
        if flags.replay:
            passed &= replay(model, steps)
        else:
            passed &= compare(model, steps, flags.rounds, flags.tcmalloc)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
