"""Times every command on a trace and a dump of the usual size, and of ten times that.

usage: ten_times.py BFC_BINARY
"""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from million_events import memory_dump

TRACE = Path(__file__).parents[1] / "traces" / "pt_llama1b_serve_kv.csv.gz"
USUAL_CHUNKS = 25_000
COMMANDS = [
    "analyze trace.csv",
    "replay trace.csv",
    "fit trace.csv",
    "view trace.csv -o page.html",
    "convert trace.csv -o out.json --to chrome",
    "bench trace.csv",
    "analyze dump.pb --request 1MiB",
    "view dump.pb -o page.html",
    "diff dump.pb later.pb",
    "convert dump.pb -o out.json",
]


def write_trace(path: Path, times: int) -> None:
    """The job, run `times` times over with steps that keep rising."""
    with path.open("w") as out:
        out.write("op,id,bytes,step,name\n")
        for run in range(times):
            live: set[str] = set()
            with gzip.open(TRACE, "rt") as rows:
                next(rows)
                for row in rows:
                    op, name, size, step, rest = row.split(",", 4)
                    live ^= {name}
                    out.write(f"{op},{name},{size},{run * 10**6 + int(step)},{rest}")
            out.writelines(f"f,{name},,,\n" for name in sorted(live))


def measure(bfc: Path, command: str, folder: Path) -> str:
    child = subprocess.Popen([bfc, *command.split()], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"bfc {command} failed")
    return f"{usage.ru_utime + usage.ru_stime:6.2f} s {usage.ru_maxrss >> 10:5} MiB"


def main() -> None:
    bfc = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        for folder, times in ((usual, 1), (large, 10)):
            write_trace(Path(folder, "trace.csv"), times)
            for name, more in (("dump.pb", 0), ("later.pb", 1000)):
                with Path(folder, name).open("wb") as file:
                    file.writelines(memory_dump(times * USUAL_CHUNKS + more))
        print(f"{'CPU time and peak memory':44}{'usual':>18}{'ten times':>20}")
        for command in COMMANDS:
            cells = [measure(bfc, command, Path(folder)) for folder in (usual, large)]
            print(f"{command:44}{'  '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
