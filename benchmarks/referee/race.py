"""One run of the race: who takes part, on what, and the figures so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from . import measure
from .contestants import Contestant
from .measure import Timing, Workload
from .report import Rows


@dataclass
class Race:
    everyone: list[Contestant]  # bfc comes first.
    traces: list[Workload]
    rounds: int
    brief: bool  # Leaves out eight threads, which no goal is about.
    # Median nanoseconds of every workload so far, and of those that the chart shows.
    results: Rows = field(default_factory=dict)
    headlines: Rows = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)  # Those with a key, for the goals.

    @property
    def contestants(self) -> list[Contestant]:
        """Those that need no GPU."""
        return [contestant for contestant in self.everyone if not contestant.needs_device]

    @property
    def builds(self) -> list[Contestant]:
        return [contestant for contestant in self.everyone if contestant.is_bfc]

    def time(self, workloads: Sequence[Workload]) -> dict[str, Timing]:
        timings = {
            workload.title: measure.time_together([workload], self.contestants, self.rounds)[0]
            for workload in workloads
        }
        self.results |= column(timings, "median_ns")
        return timings

    def traces_up_to(self, live_bytes: int) -> list[Workload]:
        return [trace for trace in self.traces if trace.live_bytes <= live_bytes]

    def headline(self, title: str, nanos: Rows) -> None:
        """Takes the last row, which is the mean where there is one."""
        if nanos:
            self.headlines[title] = list(nanos.values())[-1]


def column(timings: dict[str, Timing], name: str) -> Rows:
    return {title: getattr(timing, name) for title, timing in timings.items()}
