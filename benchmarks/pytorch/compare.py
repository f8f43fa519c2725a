"""Runs train.py under each allocator, and prints a table of time and memory.

Exits with 1 if any losses differ from those of stock PyTorch, or if a recorded run does not
replay to the peak that the live allocator reported.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from trainers import BFC, Trainer, compare, replay

TRAIN = str(Path(__file__).with_name("train.py"))
DEFAULT_STEPS = {"transformer": 12, "resnet50": 4}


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
        script = [TRAIN, model, f"--steps={steps}"]
        if flags.replay:
            passed &= replay(model, script)
            continue
        trainers = {
            "stock": Trainer([sys.executable, *script]),
            "tcmalloc": Trainer([sys.executable, *script], LD_PRELOAD=flags.tcmalloc),
            "bfc": Trainer([*BFC, "run", *script]),
        }
        passed &= compare(model, trainers, steps)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
