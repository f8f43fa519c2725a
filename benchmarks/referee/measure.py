"""The measurements. Each returns figures by contestant."""

import re
import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from .contestants import Contestant, install
from .worker import Refusal, Worker

Figures = dict[str, float]

MIB = 1 << 20
PLACES = {"on the host": "plain", "on a stream": "stream"}
WAITS = "waits for the device, under a limit of twice the live bytes"
FAILED = "failed calls, under that limit"


@dataclass(frozen=True)
class Workload:
    title: str
    kind: str
    argument: object
    threads: int = 1
    command: str = "round"
    round_ms: int = 10
    max_rounds: int | None = None
    with_tail: bool = True
    way: str = "plain"  # See benchmarks/worker/ways.h.
    options: str = ""
    live_bytes: float = 0  # Of a trace, at its peak.

    @staticmethod
    def of_trace(title: str, path: Path, saved: Path, reader: Worker) -> "Workload":
        """Decodes the trace once, into the file `saved`."""
        _, live_bytes = reader.ask("load", "trace", path)
        reader.ask("save", saved)
        return Workload(title, "saved", saved, live_bytes=live_bytes)

    @property
    def is_trace(self) -> bool:
        return self.kind == "saved"

    def admits(self, contestant: Contestant) -> bool:
        if contestant.is_bfc or contestant.needs_device:
            return contestant.is_bfc or self.way == "stream"
        return self.way == "plain" and not self.options and self.command != "record"

    def prepare(self, contestant: Contestant) -> Contestant:
        contestant = contestant.on_device() if self.way == "stream" else contestant
        return contestant.with_huge_pages() if self.is_trace else contestant

    def start(self, worker: Worker) -> None:
        backing = "backing=cuda" if self.way == "stream" else ""
        worker.start(self.threads, ",".join(filter(None, (backing, self.options))), self.way)

    def load(self, worker: Worker) -> tuple[float, float]:
        """Returns the operations in one pass, and the peak of live bytes."""
        operations, peak_live = worker.ask("load", self.kind, self.argument)
        return operations, peak_live


@dataclass
class Timing:
    median_ns: Figures = field(default_factory=dict)
    tail_ns: Figures = field(default_factory=dict)
    memory_over_live: Figures = field(default_factory=dict)
    driver_calls: Figures = field(default_factory=dict)  # In one pass, after many.


@dataclass
class _Lane:
    """One contestant on one workload."""

    worker: Worker
    workload: Workload
    timing: Timing
    laps: list[float] = field(default_factory=list)

    def warm_up(self) -> None:
        _, peak_live = self.workload.load(self.worker)
        self.workload.start(self.worker)
        if self.workload.is_trace and self.workload.threads == 1:
            (held,) = self.worker.ask("peak")
            if held:
                self.timing.memory_over_live[self.worker.name] = held / peak_live
        self.lap()

    def lap(self) -> float:
        return self.worker.ask(self.workload.command, self.workload.round_ms)[0]

    def finish(self) -> None:
        self.timing.median_ns[self.worker.name] = statistics.median(self.laps)
        if self.workload.way == "stream":
            before = self.worker.ask("driver")[0]
            self.worker.ask(self.workload.command, 0)
            self.timing.driver_calls[self.worker.name] = self.worker.ask("driver")[0] - before
        if self.workload.with_tail:
            (self.timing.tail_ns[self.worker.name],) = self.worker.ask("tail")


def time_together(
    workloads: Sequence[Workload], contestants: Sequence[Contestant], rounds: int
) -> list[Timing]:
    """Gives every pair its turn in each round, so that a slow spell of the machine hits all."""
    timings = [Timing() for _ in workloads]
    with ExitStack() as stack:
        lanes = [
            _Lane(stack.enter_context(Worker(workload.prepare(contestant))), workload, timing)
            for workload, timing in zip(workloads, timings, strict=True)
            for contestant in contestants
            if workload.admits(contestant)
        ]
        # Threads must meet each other while they warm up, so they get the cores to themselves.
        with ThreadPoolExecutor(1 if any(w.threads > 1 for w in workloads) else 2) as pool:
            list(pool.map(_Lane.warm_up, lanes))
        for _ in range(min(rounds, *(w.max_rounds or rounds for w in workloads))):
            for lane in lanes:
                lane.laps.append(lane.lap())
        for lane in lanes:
            lane.finish()
    return timings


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


def held_title(place: str, shards: str) -> str:
    return f"MiB held {place}, shards={shards}"


def thread_pool(bfc: Contestant, requests: int) -> Figures:
    """What a pool of threads holds, and what it does under a limit on a GPU."""

    def serve(way: str, options: str) -> tuple[float, float, float, float]:
        on_device = way == "stream"
        with Worker(bfc.on_device() if on_device else bfc) as worker:
            worker.start(1, f"backing={'cuda' if on_device else 'host'},{options}", way)
            live, failed = worker.ask("serve", requests)
            # Before the statistics, which may ask the driver too.
            waits = worker.ask("driver")[1] if on_device else 0
            return live, worker.ask("stats")[0], waits, failed

    figures, most_live = {}, 0.0
    for place, way in PLACES.items():
        for shards in ("auto", "1"):
            live, held, _, failed = serve(way, f"shards={shards}")
            if failed:
                raise Refusal(f"{bfc.name}: {failed:.0f} calls of the thread pool failed")
            figures[held_title(place, shards)] = held / MIB
            most_live = max(most_live, live)
    _, _, waits, failed = serve("stream", f"limit={2 * most_live:.0f}")
    return {"MiB live, at most": most_live / MIB} | figures | {WAITS: waits, FAILED: failed}


def smallest_limit(trace: Workload, bfc: Contestant) -> tuple[float, float]:
    """The fewest bytes, in whole pages, that the trace runs in; and the size of a page."""
    with Worker(bfc) as worker:
        trace.load(worker)
        worker.start()
        worker.ask("round", 0)
        pool, page, _ = worker.ask("stats")
        fails, runs = (trace.live_bytes - 1) // page, pool // page
        while runs - fails > 1:
            pages = (fails + runs) // 2
            try:
                worker.start(options=f"limit={pages * page:.0f}")
                worker.ask("round", 0)
                runs = pages
            except Refusal:
                fails = pages
    return runs * page, page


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
