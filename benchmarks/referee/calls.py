"""The sections about how bfc is called: in which way, and from a pool of threads."""

from collections.abc import Iterator
from dataclasses import replace

from . import measure
from .contestants import PYTORCH
from .measure import Figures, Workload
from .race import Race
from .report import MEAN, Rows, Table, with_mean

PLAIN, STREAM, TURNS = "plain", "on a stream", "two threads in turn on a stream"
TWO, ALIGNED, NAMED, RECORDING = "two allocators", "aligned to 4 KiB", "named", "recording"


def ways_of(trace: Workload) -> dict[str, Workload]:
    trace = replace(trace, with_tail=False)
    return {
        PLAIN: trace,
        STREAM: replace(trace, way="stream"),
        TURNS: replace(trace, way="stream", threads=2, command="turns"),
        TWO: replace(trace, way="two"),
        ALIGNED: replace(trace, way="aligned"),
        NAMED: replace(trace, way="named"),
        "keep_free": replace(trace, options="keep_free=1TiB"),
        RECORDING: replace(trace, command="record", round_ms=30),
    }


def ways(race: Race) -> Iterator[Table]:
    timings = {}
    entrants = [one for one in race.everyone if one.is_bfc or one.needs_device]
    for trace in race.traces:
        workloads = ways_of(trace)
        timed = measure.time_together(list(workloads.values()), entrants, race.rounds)
        timings[trace.title] = dict(zip(workloads, timed, strict=True))

    def by_trace(way: str, figure: str) -> Rows:
        return {title: getattr(row[way], figure) for title, row in timings.items()}

    def mean(rows: Rows) -> Figures:
        return list(with_mean(rows).values())[-1]

    if not timings:
        return
    names = list(ways_of(race.traces[0]))
    nanos = {way: mean(by_trace(way, "median_ns")) for way in names}
    caption = f"Nanoseconds per operation, as a {MEAN} over the traces:"
    yield Table(caption, nanos, key="ways", in_docs=True)
    for build in race.builds:
        rows = {
            title: {
                way: timing.median_ns[build.name] / row[PLAIN].median_ns[build.name]
                for way, timing in row.items()
                if way != PLAIN
            }
            for title, row in timings.items()
        }
        yield Table(f"Time over the plain path's, for {build.name}:", with_mean(rows))
    if PYTORCH in nanos[STREAM]:
        yield Table("Nanoseconds per operation on a stream:", by_trace(STREAM, "median_ns"))
    calls = {}
    for way in (STREAM, TURNS):
        passes = by_trace(way, "driver_calls").values()
        calls[way] = {name: sum(row[name] for row in passes) for name in nanos[way]}
    caption = "Calls to the CUDA driver or runtime in a repeated pass over every trace:"
    yield Table(caption, calls, "{:,.0f}".format, key="driver calls")
    held = {way: mean(by_trace(way, "memory_over_live")) for way in (PLAIN, STREAM)}
    yield Table("Peak memory held, over peak live bytes:", held, "{:.3f}".format)


def thread_pool(race: Race) -> Iterator[Table]:
    rows: Rows = {}
    for build in race.builds:
        for title, value in measure.thread_pool(build, 100).items():
            rows.setdefault(title, {})[build.name] = value
    caption = "Seven workers, of which two at a time serve a request:"
    yield Table(caption, rows, "{:,.0f}".format, key="pool", in_docs=True)
