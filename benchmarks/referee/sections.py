"""The parts of the race. Each runs its workloads and yields its tables."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from . import calls, frameworks, measure
from .contestants import install
from .measure import Workload
from .race import Race, column
from .report import Rows, Table, speedups, with_mean

GIB = 1 << 30
# Live bytes. TensorFlow's bookkeeping takes 3% of its pool in real memory.
CHEAP_FOR_TENSORFLOW = 8 * GIB
HOLES = Workload("10,000 holes", "holes", 10_000)
FILL = Workload("100,000 live, freed at random", "fill", 100_000, max_rounds=5)
MILLION = Workload("1,000,000 live, freed at random", "fill", 1_000_000, max_rounds=1)
CHURN = Workload("100,000 live, replaced at random", "churn", 100_000, max_rounds=5)
HANDOFF = Workload("producer and consumer", "holes", 0, 2, "handoff", 40, with_tail=False)


def time_tables(nanos: Rows, tails: Rows, key: str | None = None) -> Iterator[Table]:
    yield Table("Speed over TensorFlow's:", speedups(nanos), in_docs=key is not None)
    yield Table("Median nanoseconds per operation:", nanos, key=key)
    tails = {title: row for title, row in tails.items() if row}
    yield Table("99.9th percentile of single operations, in nanoseconds:", tails, "{:,.0f}".format)


def traces(race: Race) -> Iterator[Table]:
    timings = race.time(race.traces)
    nanos = with_mean(column(timings, "median_ns"))
    race.headline("Traces, one thread", nanos)
    yield from time_tables(nanos, with_mean(column(timings, "tail_ns")), "traces")
    memory = with_mean(column(timings, "memory_over_live"))
    caption = "Peak memory held, over peak live bytes:"
    yield Table(caption, memory, "{:.3f}".format, key="held", in_docs=True)


def invented(workloads: list[Workload], race: Race) -> Iterator[Table]:
    timings = race.time(workloads)
    nanos = column(timings, "median_ns")
    race.headlines |= {title: nanos[title] for title in nanos if title in (HOLES.title, FILL.title)}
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
    caption = "Throughput of two threads over that of one:"
    yield Table(caption, with_mean(scaling), key="scaling", in_docs=True)

    small = [] if race.brief else race.traces_up_to(GIB)[-1:]
    others = race.time([HANDOFF, *(on(8, trace) for trace in small)])
    nanos, tails = (with_mean(column(two, name)) for name in ("median_ns", "tail_ns"))
    race.headline("Traces, two threads", nanos)
    yield from time_tables(nanos | column(others, "median_ns"), tails | column(others, "tail_ns"))


def limits(race: Race) -> Iterator[Table]:
    whole: Rows = {}
    less_a_page: Rows = {}
    for trace in race.traces:
        for build in race.builds:
            limit, page = measure.smallest_limit(trace, build)
            whole.setdefault(trace.title, {})[build.name] = limit / trace.live_bytes
            less_a_page.setdefault(trace.title, {})[build.name] = (limit - page) / trace.live_bytes
    race.tables["limits less a page"] = less_a_page
    caption = "The smallest limit that one thread runs in, over its peak live bytes:"
    yield Table(caption, with_mean(whole), "{:.3f}".format, key="limits")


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
    workloads = [*race.traces_up_to(GIB)[-1:], FILL]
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
    "calls": ("Ways of calling", calls.ways),
    "frameworks": ("Through a framework", frameworks.calls),
    "pool": ("A thread pool", calls.thread_pool),
    "holes": ("Many holes", partial(invented, [HOLES])),
    "live": ("Many live chunks", partial(invented, [FILL, CHURN])),
    "threads": ("Threads", threads),
    "limits": ("The smallest limits", limits),
    "million": ("A million live chunks", partial(invented, [MILLION])),
    "shards": ("What shards cost in memory", shards),
    "metadata": ("Bookkeeping and snapshots", metadata),
    "instructions": ("Instructions", instructions),
}
