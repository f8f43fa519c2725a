"""Which process of its job this is, and messages in its name."""

import contextlib
import os
import sys

# Set by torchrun, Open MPI, MPICH and Slurm. An inner launcher comes before an outer one.
_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK", "SLURM_PROCID")


def rank() -> int | None:
    """This process's rank in its job, if a launcher gave it one."""
    values = (os.environ.get(name, "") for name in _RANK_VARIABLES)
    return next((int(value) for value in values if value.isdecimal()), None)


def say(text: str, *, as_rank: bool = True) -> None:
    speaker = f"bfc (rank {rank()})" if as_rank and rank() is not None else "bfc"
    # The stream may be closed, or in the middle of the write that a signal interrupted.
    with contextlib.suppress(OSError, ValueError, RuntimeError, AttributeError):
        sys.stderr.write(f"{speaker}: {text}\n")  # One write, or the lines of ranks would mix.
        sys.stderr.flush()
