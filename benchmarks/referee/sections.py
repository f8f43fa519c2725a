"""The parts of the race. Each runs its workloads and yields its tables."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from . import measure
from .contestants import Contestant, install
from .measure import Timing, Workload
from .report import Rows, Table, speedups, with_mean
from .worker import Worker

GIB = 1 << 30
# Live bytes. TensorFlow's bookkeeping takes 3% of its pool in real memory.
CHEAP_FOR_TENSORFLOW = 8 * GIB
HOLES = Workload("10,000 holes", "holes", 10_000)
LIVE = [
    Workload("100,000 live, freed at random", "fill", 100_000, max_rounds=5),
    Workload("1,000,000 live, freed at random", "fill", 1_000_000, max_rounds=1),
    Workload("100,000 live, replaced at random", "churn", 100_000, max_rounds=3),
]


@dataclass
class Race:
    contestants: list[Contestant]  # bfc comes first.
    traces: list[Workload]
    rounds: int
    # Median nanoseconds of every workload so far, and of those that the chart shows.
    results: Rows = field(default_factory=dict)
    headlines: Rows = field(default_factory=dict)

    def time(self, workloads: Sequence[Workload]) -> dict[str, Timing]:
        timings = {
            workload.title: measure.time_together([workload], self.contestants, self.rounds)[0]
            for workload in workloads
        }
        self.results |= column(timings, "median_ns")
        return timings

    def traces_up_to(self, live_bytes: int) -> list[Workload]:
        with Worker(self.contestants[0]) as worker:
            return [trace for trace in self.traces if trace.load(worker)[1] <= live_bytes]

    def headline(self, title: str, nanos: Rows) -> None:
        """Takes the last row, which is the mean where there is one."""
        if nanos:
            self.headlines[title] = list(nanos.values())[-1]


def column(timings: dict[str, Timing], name: str) -> Rows:
    return {title: getattr(timing, name) for title, timing in timings.items()}


def time_tables(nanos: Rows, tails: Rows) -> Iterator[Table]:
    yield Table("Speed over TensorFlow's:", speedups(nanos))
    yield Table("Median nanoseconds per operation:", nanos)
    tails = {title: row for title, row in tails.items() if row}
    yield Table("99.9th percentile of single operations, in nanoseconds:", tails, "{:,.0f}".format)


def traces(race: Race) -> Iterator[Table]:
    timings = race.time(race.traces)
    nanos = with_mean(column(timings, "median_ns"))
    race.headline("Traces, one thread", nanos)
    yield from time_tables(nanos, with_mean(column(timings, "tail_ns")))
    memory = with_mean(column(timings, "memory_over_live"))
    yield Table("Peak memory held, over peak live bytes:", memory, "{:.3f}".format)


def invented(workloads: list[Workload], race: Race) -> Iterator[Table]:
    timings = race.time(workloads)
    nanos = column(timings, "median_ns")
    race.headlines |= {
        title: nanos[title] for title in nanos if title in (HOLES.title, LIVE[1].title)
    }
    yield from time_tables(nanos, column(timings, "tail_ns"))


def threads(race: Race) -> Iterator[Table]:
    def on(count: int, trace: Workload) -> Workload:
        title = f"{trace.title}, {count} threads"
        return replace(trace, title=title, threads=count, round_ms=15 * count, max_rounds=5)

    two, scaling = {}, {}
    for trace in race.traces_up_to(CHEAP_FOR_TENSORFLOW):
        pair = on(2, trace)
        sides = [replace(pair, threads=1), pair]
        alone, both = measure.time_together(sides, race.contestants, race.rounds)
        two[pair.title] = both
        scaling[trace.title] = {
            name: alone.median_ns[name] / nanos for name, nanos in both.median_ns.items()
        }
    race.results |= column(two, "median_ns")
    yield Table("Throughput of two threads over that of one:", with_mean(scaling))

    handoff = Workload("producer and consumer", "holes", 0, 2, "handoff", round_ms=40)
    others = race.time([handoff, *(on(8, trace) for trace in race.traces_up_to(GIB)[-1:])])
    nanos, tails = (with_mean(column(two, name)) for name in ("median_ns", "tail_ns"))
    race.headline("Traces, two threads", nanos)
    yield from time_tables(nanos | column(others, "median_ns"), tails | column(others, "tail_ns"))


def shards(race: Race) -> Iterator[Table]:
    rows = {trace.title: measure.shard_costs(trace, race.contestants[0]) for trace in race.traces}
    yield Table(
        "The smallest limit that two threads run in, and their pool with no limit,"
        " over their peak live bytes:",
        with_mean(rows),
        lambda value: f"{value:.0f}" if value.is_integer() else f"{value:.3f}",
    )


def metadata(race: Race) -> Iterator[Table]:
    def row(measurement: Callable[..., float], *arguments: Any) -> measure.Figures:
        pools = (contestant for contestant in race.contestants if not contestant.is_malloc)
        return {pool.name: measurement(pool, *arguments) for pool in pools}

    empty = row(measure.metadata_of_empty_pool)
    yield Table(
        "For the allocators that keep their records outside the memory they manage:",
        {
            "KiB for an 80 GiB pool at its start": {name: empty[name] / 1024 for name in empty},
            "bytes per chunk, with 1,000,000 live": row(measure.metadata_per_chunk, 1_000_000),
            "milliseconds to dump 100,000 chunks": row(measure.snapshot_ms, 100_000),
        },
    )


def instructions(race: Race) -> Iterator[Table]:
    # Callgrind is slow, and has less address space than a plain process.
    workloads = [*race.traces_up_to(GIB)[-1:], LIVE[0]]
    install("valgrind")
    with ThreadPoolExecutor(2) as pool:
        counts = list(pool.map(partial(measure.count_instructions, workloads), race.contestants))
    rows = {
        workload.title: {
            contestant.name: count[index]
            for contestant, count in zip(race.contestants, counts, strict=True)
        }
        for index, workload in enumerate(workloads)
    }
    yield Table("Instructions per operation:", rows, "{:,.0f}".format)


SECTIONS: dict[str, tuple[str, Callable[[Race], Iterator[Table]]]] = {
    "traces": ("Traces", traces),
    "holes": ("Many holes", partial(invented, [HOLES])),
    "live": ("Many live chunks", partial(invented, LIVE)),
    "threads": ("Threads", threads),
    "shards": ("What shards cost in memory", shards),
    "metadata": ("Bookkeeping and snapshots", metadata),
    "instructions": ("Instructions", instructions),
}
