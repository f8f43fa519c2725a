"""Follows PyTorch's peak, and keeps a snapshot whose history has that peak in it."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bfc import _snapshot

_EVENTS = 300_000
_EVENTS_PER_ALLOCATION = 3
# A peak that gains less than this share has stopped growing.
TOLERANCE = 0.002


@dataclass(frozen=True)
class _Sample:
    allocations: int
    live: int


class Peaks:
    def __init__(self, snapshot: Path | None) -> None:
        self.peak = 0
        self.allocations = 0
        self.grew_at = 0
        self._grew_to = 0
        self._saved = 0  # The peak in the snapshot.
        self._samples: list[_Sample] = []
        self._snapshot = snapshot
        self._unsaved_since: int | None = 0
        self._started = False

    def start(self) -> None:
        """As CUDA starts."""
        calls = sys.modules["torch"]._C
        if self._snapshot:
            _snapshot.record(_EVENTS)
        self._started = True
        for name in "_cuda_resetPeakMemoryStats", "_accelerator_resetPeakStats":
            if hasattr(calls, name):
                setattr(calls, name, self._after_sampling(getattr(calls, name)))

    def _after_sampling(self, reset: Any) -> Any:
        def sample_and_reset(*arguments: Any) -> None:
            self.sample()
            reset(*arguments)

        return sample_and_reset

    def sample(self) -> None:
        if not self._started:
            return
        statistics = sys.modules["torch"]._C._cuda_memoryStats(0)
        sizes, allocations = (statistics[key]["all"] for key in ("allocated_bytes", "allocation"))
        before, self.allocations = self.allocations, max(self.allocations, allocations["allocated"])
        if self.allocations > before:
            self._samples.append(_Sample(self.allocations, sizes["current"]))
        if sizes["peak"] <= self.peak:
            return
        self.peak = sizes["peak"]
        if self.peak > self._grew_to * (1 + TOLERANCE):
            self.grew_at, self._grew_to = self.allocations, self.peak
        if self.peak > self._saved * (1 + TOLERANCE):
            self._unsaved_since = before

    def save_if_due(self) -> None:
        """Before the peak drops out of the history."""
        since = self._unsaved_since
        if since is not None and (self.allocations - since) * _EVENTS_PER_ALLOCATION > _EVENTS / 2:
            self._save()

    def finish(self) -> Path | None:
        """The snapshot, if there is one."""
        self.sample()
        is_whole = self.allocations * _EVENTS_PER_ALLOCATION < _EVENTS
        if self.allocations and (is_whole or self._unsaved_since is not None):
            self._save()
        return self._snapshot if self.allocations else None

    def _save(self) -> None:
        self._saved, self._unsaved_since = self.peak, None
        if self._snapshot:
            self._snapshot.write_bytes(_snapshot.take())

    def is_growing(self) -> bool:
        """Whether the peak grew in the later half, or live memory is climbing towards it."""
        quarter = len(self._samples) // 4
        floors = [
            min(sample.live for sample in self._samples[start : start + quarter])
            for start in (quarter, 2 * quarter, 3 * quarter)
            if quarter >= 25
        ]
        gains = [later - floor for floor, later in zip(floors, floors[1:], strict=False)]
        return 2 * self.grew_at > self.allocations or min(gains, default=0) > 0.01 * self.peak
