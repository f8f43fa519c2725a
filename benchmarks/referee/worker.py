"""The referee's end of a contestant's process; benchmarks/worker/main.cc is the other."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .contestants import ROOT, Contestant

DEFAULT_OPTIONS = "backing=simulated"


class Refusal(Exception):
    """The contestant could not do what was asked, such as allocate within a limit."""


class Worker:
    def __init__(self, contestant: Contestant, wrapper: Sequence[str] = ()) -> None:
        self.name = contestant.name
        self._process = subprocess.Popen(
            [*wrapper, ROOT / "bazel-bin/benchmarks/race_worker", contestant.library],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | contestant.environment,
            text=True,
        )

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        # Freeing a million buffers one by one would only take time.
        self._process.kill()
        self._process.wait()

    def ask(self, *words: object) -> list[float]:
        assert self._process.stdin and self._process.stdout
        print(*words, sep="\t", file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise ChildProcessError(f"{self.name} ended with status {self._process.wait()}")
        if answer.startswith("error "):
            raise Refusal(f"{self.name}: {answer.removeprefix('error ').strip()}")
        return [float(number) for number in answer.split()]

    def start(self, threads: int = 1, options: str = "", way: str = "plain") -> None:
        """Replaces the allocator with a new one, and plays the workload's setup."""
        if "backing=" not in options:
            options = f"{DEFAULT_OPTIONS},{options}".rstrip(",")
        self.ask("start", threads, options, way)

    def resident_bytes(self) -> int:
        """Memory that the process has written to, as the kernel counts it."""
        rollup = Path(f"/proc/{self._process.pid}/smaps_rollup").read_text()
        return 1024 * int(re.findall(r"^Anonymous:\s*(\d+) kB", rollup, re.MULTILINE)[0])
