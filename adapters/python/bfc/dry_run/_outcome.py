"""What one run of the script is asked to do, and what came of it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Plan:
    command: list[str]
    is_module: bool
    ranks: int
    seconds: float
    reads_zeros: bool = True  # Else a value that is made up is far from zero.
    stops_when_steady: bool = False
    stops_at_allocation: int | None = None
    keeps_snapshot: bool = True


@dataclass(frozen=True)
class Doubt:
    line: str | None
    why: str


@dataclass(frozen=True)
class Failure:
    line: str | None
    text: str
    # "device": in CUDA's libraries or a compiler of kernels. "check": an assertion on a value
    # that was just read. "python": of a type that PyTorch's operators do not raise.
    kind: Literal["device", "network", "check", "python", "other"]
    repository: str | None = None  # Of the model or data set that it was fetching.


@dataclass
class Outcome:
    # Saved whenever it gains a doubt, so that a crash leaves something.
    ending: Literal["end", "limit", "out_of_memory", "error", "crash"] = "crash"
    failure: Failure | None = None
    seconds: float = 0
    steps: int = 0
    has_optimizer: bool = False
    allocations: int = 0
    peak: int = 0
    settled_at: int = 0  # The allocations made when the peak last grew or a new line read.
    is_growing: bool = False
    unseen_evaluation: str | None = None
    uses_nccl: bool = False
    workspace: int = 0  # An allowance for cuDNN's.
    # For each line that read values that were made up, the kernels launched after its first few.
    reads: dict[str, list[int]] = field(default_factory=dict)
    last_read: str | None = None
    out_of_memory_at: str | None = None
    obstacles: list[Doubt] = field(default_factory=list)  # Each rules out "fits".
    omissions: list[Doubt] = field(default_factory=list)
    snapshot: Path | None = None
    output: Path | None = None
