"""The measurements. Each returns figures by contestant."""

import re
import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from .contestants import Contestant, install
from .worker import Refusal, Worker

Figures = dict[str, float]


@dataclass(frozen=True)
class Workload:
    title: str
    kind: str
    argument: object
    threads: int = 1
    command: str = "round"
    round_ms: int = 10
    max_rounds: int | None = None

    def load(self, worker: Worker) -> tuple[float, float]:
        """Returns the operations in one pass, and the peak of live bytes."""
        operations, peak_live = worker.ask("load", self.kind, self.argument)
        return operations, peak_live


@dataclass
class Timing:
    median_ns: Figures
    tail_ns: Figures
    memory_over_live: Figures


def time_workload(workload: Workload, field: Sequence[Contestant], rounds: int) -> Timing:
    """Gives the contestants turns, so that a slow spell of the machine hits them all."""
    timing = Timing({}, {}, {})

    def warm_up(worker: Worker) -> None:
        _, peak_live = workload.load(worker)
        worker.start(workload.threads)
        if workload.kind == "trace" and workload.threads == 1:
            (held,) = worker.ask("peak")
            if held:
                timing.memory_over_live[worker.name] = held / peak_live
        worker.ask(workload.command, workload.round_ms)

    if workload.kind == "trace":
        field = [contestant.with_huge_pages() for contestant in field]
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(contestant)) for contestant in field]
        # Threads must meet each other while they warm up, so they get the cores to themselves.
        with ThreadPoolExecutor(2 if workload.threads == 1 else 1) as pool:
            list(pool.map(warm_up, workers))
        laps: dict[str, list[float]] = {worker.name: [] for worker in workers}
        for _ in range(min(rounds, workload.max_rounds or rounds)):
            for worker in workers:
                laps[worker.name] += worker.ask(workload.command, workload.round_ms)
        for worker in workers:
            timing.median_ns[worker.name] = statistics.median(laps[worker.name])
            if workload.command == "round":
                (timing.tail_ns[worker.name],) = worker.ask("tail")
    return timing


def count_instructions(workloads: Sequence[Workload], contestant: Contestant) -> list[float]:
    """Instructions per operation in each workload's second pass, counted by callgrind."""
    counts = []
    with tempfile.TemporaryDirectory() as folder:
        callgrind = [
            *(f"{install('valgrind')}/bin/valgrind", "--quiet", "--tool=callgrind"),
            *("--toggle-collect=CountedPass", "--dump-after=CountedPass", "--vgdb=no"),
            f"--callgrind-out-file={folder}/out",
        ]
        with Worker(contestant, callgrind) as worker:
            for number, workload in enumerate(workloads, 1):
                operations, _ = workload.load(worker)
                worker.start()
                worker.ask("round", 0)
                worker.ask("count")
                profile = Path(f"{folder}/out.{number}").read_text()
                total = re.findall(r"^totals: (\d+)", profile, re.MULTILINE)[0]
                counts.append(int(total) / operations)
    return counts


def snapshot_ms(contestant: Contestant, chunks: int) -> float:
    with Worker(contestant) as worker, tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        worker.ask("load", "fill", chunks)
        worker.start()
        worker.ask("play", chunks)
        return statistics.median(worker.ask("dump", f"{folder}/dump.pb")[0] for _ in range(5)) / 1e6


def metadata_of_empty_pool(contestant: Contestant) -> float:
    """Bytes that the process grows by, for an 80 GiB pool with one buffer in it."""
    with Worker(contestant) as worker:
        worker.ask("load", "holes", 0)
        before = worker.resident_bytes()
        worker.start(options="growth=fixed,limit=80GiB")
        return worker.resident_bytes() - before


def metadata_per_chunk(contestant: Contestant, chunks: int) -> float:
    with Worker(contestant) as worker:
        worker.ask("load", "fill", chunks)
        worker.start()
        before = worker.resident_bytes()
        worker.ask("play", chunks)
        return (worker.resident_bytes() - before) / chunks


def shard_costs(trace: Workload, bfc: Contestant) -> Figures:
    """The memory that two threads need, over their live bytes, with and without shards."""
    figures = {}
    with Worker(bfc) as worker:
        live = 2 * trace.load(worker)[1]

        def play(options: str) -> list[float]:
            worker.start(2, options)
            # The second pass starts with the shards that the first one made.
            worker.ask("in-step")
            worker.ask("in-step")
            return worker.ask("stats")

        for shards in ("1", "auto"):
            pool, _, made = play(f"shards={shards}")
            fails, runs = live, 1.25 * pool
            while runs - fails > live / 500:
                limit = (fails + runs) // 2
                try:
                    play(f"shards={shards},limit={limit:.0f}")
                    runs = limit
                except Refusal:
                    fails = limit
            figures[f"limit, shards={shards}"] = runs / live
            figures[f"pool, shards={shards}"] = pool / live
    figures["limit, auto over 1"] = figures["limit, shards=auto"] / figures["limit, shards=1"]
    return dict(sorted(figures.items())) | {"shards made": made}
