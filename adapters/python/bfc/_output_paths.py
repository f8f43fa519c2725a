"""Where each process of a job writes, so that none overwrites another's file."""

import atexit
import errno
import fcntl
import os
import sys
from pathlib import Path

# Set by torchrun, Open MPI, MPICH and Slurm. An inner launcher comes before an outer one.
_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK", "SLURM_PROCID")


def rank() -> int | None:
    """This process's rank in its job, if a launcher gave it one."""
    values = (os.environ.get(name, "") for name in _RANK_VARIABLES)
    return next((int(value) for value in values if value.isdecimal()), None)


def filled_in(template: str) -> Path:
    """Absolute, as the script may change directory."""
    name = template.replace("{rank}", str(rank() or 0)).replace("{pid}", str(os.getpid()))
    return Path(name).absolute()


def tagged(path: Path, tag: str) -> Path:
    """trace.csv.gz becomes trace.TAG.csv.gz: the extension picks a file's format."""
    if path.suffix.lower() == ".gz":
        return path.with_name(tagged(path.with_suffix(""), tag).name + path.suffix)
    return path.with_name(f"{path.stem}.{tag}{path.suffix}")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which no writer replaces."""
    return path.exists() and not path.is_file()


def claim(path: Path) -> Path:
    """`path`, which is then this process's until it exits, or a variant if another has it."""
    if is_stream(path) or _lock(path):
        return path
    own = tagged(path, f"rank{rank()}")
    if rank() is None or not _lock(own):
        own = tagged(path, f"pid{os.getpid()}")
    # One write, or the lines of ranks would mix.
    sys.stderr.write(f"bfc: another process is writing {path}, so this one writes {own}\n")
    return own


def _lock(path: Path) -> bool:
    """The lock is on a file beside `path`, which itself appears only when it is whole."""
    path = path.resolve()
    marker = path.with_name(f".{path.name}.lock")
    while True:
        try:
            descriptor = os.open(marker, os.O_WRONLY | os.O_CREAT, 0o666)
        except OSError:
            return True  # Writing the file itself will say what is wrong.
        try:
            # Unlike flock, this does not pass to forked workers, which may outlive the job.
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Some cluster file systems have no locks, so a rank there has to assume a rival.
            held = error.errno in (errno.EACCES, errno.EAGAIN)
            if held or rank() and f".rank{rank()}" not in path.name:
                os.close(descriptor)
                return False
        if os.fstat(descriptor).st_nlink > 0:  # Else its holder has just left, and removed it.
            atexit.register(_unlock, marker, os.getpid())
            return True
        os.close(descriptor)


def _unlock(marker: Path, holder: int) -> None:
    if os.getpid() == holder:
        marker.unlink(missing_ok=True)
