"""Runs transformer.py on stock TensorFlow and on bfc, and prints a table of time and memory.

Exits with 1 if any losses differ, or if a recorded run does not replay to the peak that the live
allocator reported.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from trainers import BFC, Trainer, compare, replay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40, help="the first is not timed")
    parser.add_argument("--replay", action="store_true", help="record and replay instead")
    flags = parser.parse_args()
    if flags.steps < 2:
        parser.error("it takes at least 2 steps")

    # The one-off compilation is no part of a training run.
    warm_up = "import bfc; bfc.tensorflow.install(bfc.Allocator())"
    subprocess.check_call([sys.executable, "-c", warm_up])
    script = [str(Path(__file__).with_name("transformer.py")), f"--steps={flags.steps}"]
    if flags.replay:
        sys.exit(not replay("transformer", ["--tensorflow", *script]))
    trainers = {
        "stock": Trainer([sys.executable, *script]),
        "stock again": Trainer([sys.executable, *script]),
        "bfc": Trainer([*BFC, "run", "--tensorflow", *script]),
    }
    sys.exit(not compare("transformer", trainers, flags.steps))


if __name__ == "__main__":
    main()
