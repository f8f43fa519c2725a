"""Times `bfc analyze` on TensorFlow logs of 100,000 and of a million chunks.

usage: million_chunks.py BFC_BINARY
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

SIZES = (256, 1280, 4096, 73728)
RUNS = 3


def messages(chunks: int) -> Iterator[str]:
    """A fragmented pool in which every third chunk is free."""
    pool = sum(SIZES[index % len(SIZES)] for index in range(chunks))
    yield (
        "Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.00MiB"
        " (rounded to 1048576)requested by op net/Conv2D"
    )
    yield f"Next region of size {pool}"
    address = 0x7F0000000000
    for index in range(chunks):
        size = SIZES[index % len(SIZES)]
        yield f"{'InUse' if index % 3 else 'Free '} at {address:x} of size {size} next {index + 1}"
        address += size
    yield f"Total bytes in pool: {pool} memory_limit_: {pool} available bytes: 0"


def write_log(path: Path, chunks: int, width: int) -> None:
    with path.open("w") as file:
        for index, message in enumerate(messages(chunks)):
            line = (
                f"[rank0]: 2025-03-04 07:15:{index // 10**6:02}.{index % 10**6:06}: I "
                f"external/local_xla/xla/tsl/framework/bfc_allocator.cc:1114] {message}"
            )
            file.writelines(f"{line[at : at + width]}\n" for at in range(0, len(line), width))


def analyze(binary: str, log: Path, chunks: int) -> tuple[float, int]:
    """Returns the seconds and the peak memory in MiB."""
    answer = log.with_suffix(".json")
    with answer.open("w") as out:
        start = time.monotonic()
        child = subprocess.Popen([binary, "analyze", "--json", log], stdout=out)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
    if status != 0 or json.loads(answer.read_text())["reports"][0]["chunks"] != chunks:
        sys.exit(f"bfc misread the log of {chunks} chunks")
    return seconds, usage.ru_maxrss >> 10


def main() -> None:
    for name, width in (("plain", 1000), ("wrapped", 80)):
        times = []
        for chunks in (100_000, 1_000_000):
            with tempfile.TemporaryDirectory() as folder:
                log = Path(folder, "train.log")
                write_log(log, chunks, width)
                seconds, memory = min(analyze(sys.argv[1], log, chunks) for _ in range(RUNS))
                times.append(seconds)
                print(
                    f"{name:8} {chunks:9,} chunks {log.stat().st_size >> 20:4} MiB file"
                    f" {seconds:6.2f} s {memory:5} MiB peak"
                )
        print(f"{name:8} ten times the chunks take {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    main()
