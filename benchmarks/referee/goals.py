"""What bfc is meant to achieve, worked out from the tables of the same run."""

from collections.abc import Callable
from dataclasses import dataclass

from . import calls, frameworks, measure
from .contestants import BASELINE, BFC, PYTORCH
from .race import Race
from .report import MEAN, Rows, Table
from .sections import CHURN, HANDOFF

Tables = dict[str, Rows]
# From the tables and the name of a build. Raises KeyError if that part of the race did not run.
Figure = Callable[[Tables, str], float]

SECTIONS = ["traces", "calls", "frameworks", "pool", "live", "threads", "limits"]
PEERS = [BASELINE, "tcmalloc", PYTORCH]


@dataclass(frozen=True)
class Goal:
    title: str
    figure: Figure
    bound: float
    at_least: bool = False

    def holds(self, value: float) -> bool:
        return value >= self.bound if self.at_least else value <= self.bound


def cell(table: str, row: str) -> Figure:
    def figure(tables: Tables, build: str) -> float:
        rows = tables[table]
        # A lone trace is its own mean.
        return (next(iter(rows.values())) if row == MEAN and len(rows) == 1 else rows[row])[build]

    return figure


def over(upper: Figure, lower: Figure) -> Figure:
    return lambda tables, build: upper(tables, build) / lower(tables, build)


def speed_over(peer: str, nanos: Figure) -> Figure:
    return lambda tables, build: nanos(tables, peer) / nanos(tables, build)


def least_speed_over_tcmalloc(tables: Tables, build: str) -> float:
    return min(row["tcmalloc"] / row[build] for row in tables["traces"].values())


def largest(table: str) -> Figure:
    return lambda tables, build: max(row[build] for row in tables[table].values())


def way_over_plain(way: str, bound: float) -> Goal:
    figure = over(cell("ways", way), cell("ways", calls.PLAIN))
    return Goal(f"{way}: time over plain", figure, bound)


def pool_over_one_shard(place: str) -> Goal:
    held = (cell("pool", measure.held_title(place, shards)) for shards in ("auto", "1"))
    return Goal(f"thread pool {place}: memory over shards=1", over(*held), 1.3)


def faster(title: str, peer: str, nanos: Figure, bound: float) -> Goal:
    return Goal(f"{title}: speed over {peer}", speed_over(peer, nanos), bound, at_least=True)


GOALS = [
    faster(calls.PLAIN, BASELINE, cell("traces", MEAN), 7),
    Goal("plain, worst trace: speed over tcmalloc", least_speed_over_tcmalloc, 1, at_least=True),
    way_over_plain(calls.STREAM, 1.3),
    faster(calls.STREAM, PYTORCH, cell("ways", calls.STREAM), 8),
    faster(frameworks.CUDA, frameworks.STOCK, cell("frameworks", frameworks.CUDA), 6),
    faster(frameworks.TURNS, frameworks.STOCK, cell("frameworks", frameworks.TURNS), 4),
    *(
        Goal(f"{way}: driver calls", cell("driver calls", way), 0)
        for way in (calls.STREAM, calls.TURNS)
    ),
    way_over_plain(calls.TWO, 1.3),
    way_over_plain(calls.ALIGNED, 1.3),
    way_over_plain(calls.NAMED, 1.5),
    way_over_plain(calls.RECORDING, 3),
    *map(pool_over_one_shard, measure.PLACES),
    Goal("thread pool under a limit: waits for the device", cell("pool", measure.WAITS), 0),
    Goal("thread pool under a limit: failed calls", cell("pool", measure.FAILED), 0),
    Goal("two busy threads: speed over one", cell("scaling", MEAN), 1.8, at_least=True),
    *(faster(w.title, BASELINE, cell("results", w.title), 4) for w in (HANDOFF, CHURN)),
    Goal("smallest limit over live bytes", cell("limits", MEAN), 1.015),
    Goal("the same less a page, worst trace", largest("limits less a page"), 1.05),
    Goal("pool with no limit over live bytes", cell("held", MEAN), 1.04),
]


def table(race: Race) -> Table:
    known = race.tables | {"results": race.results}
    rows, remarks = {}, {}
    for goal in GOALS:
        try:
            rows[goal.title] = {b.name: goal.figure(known, b.name) for b in race.builds}
        except KeyError:
            continue
        remarks[goal.title] = {
            "goal": f"{'≥' if goal.at_least else '≤'} {goal.bound:g}",
            "met": "yes" if goal.holds(rows[goal.title][BFC]) else "NO",
        }
    left_out = len(GOALS) - len(rows)
    return Table(
        f"Times and sizes on the traces are {MEAN}s"
        + (f". This run did not measure {left_out} more goals:" if left_out else ":"),
        rows,
        lambda value: f"{value:,.0f}" if value.is_integer() else f"{value:.3f}",
        remarks=remarks,
    )
