"""Cuts and damages files in seeded ways, and times `bfc analyze` on each result.

Fails unless every run ends in an answer or exit 2, within 10 seconds and 2 GiB.

usage: damaged.py BFC_BINARY TIMES FILE...
"""

import gzip
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MOST_SECONDS = 10
MOST_MIB = 2048
ODD_VALUES = [b"0", b"-1", b"9" * 19, b"9" * 40, b"1e308", b"\xff" * 9 + b"\x01", b"\0" * 8]


def damage(clean: bytes, dice: random.Random) -> bytes:
    data = bytearray(clean)
    at, other = sorted(dice.randrange(len(data)) for _ in range(2))
    match dice.randrange(6):
        case 0:
            del data[at:]
        case 1:
            del data[:at]
        case 2:
            del data[at:other]
        case 3:
            data[at:at] = data[at:other]
        case 4:
            for _ in range(dice.choice([1, 4, 50])):
                data[dice.randrange(len(data))] = dice.randrange(256)
        case _:
            value = dice.choice(ODD_VALUES)
            data[at : at + dice.choice([0, len(value)])] = value
    return bytes(data)


def analyze(bfc: str, path: Path) -> tuple[int, float, int]:
    """The exit status, seconds and peak MiB."""
    start = time.monotonic()
    command = ["timeout", str(MOST_SECONDS), bfc, "analyze", str(path)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    return os.waitstatus_to_exitcode(status), time.monotonic() - start, usage.ru_maxrss >> 10


def main() -> None:
    bfc, times, *names = sys.argv[1:]
    runs = []
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for source in map(Path, names):
            forms = [source.read_bytes()]
            if source.suffix == ".gz":
                forms.append(gzip.decompress(forms[0]))
            for seed in range(int(times)):
                path = Path(folder, source.name)
                path.write_bytes(damage(forms[seed % len(forms)], random.Random(seed)))
                runs.append(analyze(bfc, path))
                status, seconds, mib = runs[-1]
                if status not in (0, 2) or mib > MOST_MIB:
                    failures += 1
                    print(f"{source}, seed {seed}: exit {status}, {seconds:.1f} s, {mib} MiB")
    statuses, all_seconds, all_mib = zip(*runs, strict=True)
    print(f"{statuses.count(0)} answered, {statuses.count(2)} refused, {failures} failed")
    print(f"at worst {max(all_seconds):.2f} s and {max(all_mib)} MiB")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
