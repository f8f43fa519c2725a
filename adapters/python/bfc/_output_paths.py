"""Where each process of a job writes, so that none overwrites another's file."""

import errno
import fcntl
import os
from pathlib import Path

from bfc import _ending
from bfc._rank import rank, say

_claimed: dict[tuple[int, Path], Path] = {}


def filled_in(template: str) -> Path:
    return Path(template.replace("{rank}", str(rank() or 0)).replace("{pid}", str(os.getpid())))


def check(path: Path) -> None:
    """A mistake would otherwise show only after hours of training."""
    if path.is_dir() or not (is_stream(path) or os.access(path.parent, os.W_OK)):
        raise ValueError(f"cannot write {path}: it must be a file in a writable directory")


def tagged(path: Path, tag: str) -> Path:
    """trace.csv.gz becomes trace.TAG.csv.gz: the extension picks a file's format."""
    if path.suffix.lower() == ".gz":
        return path.with_name(tagged(path.with_suffix(""), tag).name + path.suffix)
    return path.with_name(f"{path.stem}.{tag}{path.suffix}")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which no writer replaces."""
    return path.exists() and not path.is_file()


def claim(path: Path, since: float) -> Path:
    """`path`, or a variant if another process is writing it, or has done so `since` that time."""
    key = (os.getpid(), path)
    if key not in _claimed:
        names = [path]
        if rank() is not None and f".rank{rank()}" not in path.name:
            names.append(tagged(path, f"rank{rank()}"))
        free = (name for name in names if is_stream(name) or _is_old(name, since) and _lock(name))
        _claimed[key] = next(free, tagged(path, f"pid{os.getpid()}"))
        if _claimed[key] != path:
            say(f"another process is writing {path}, so this one writes {_claimed[key]}")
    return _claimed[key]


def _is_old(path: Path, since: float) -> bool:
    return not path.exists() or path.stat().st_mtime < since or path.stat().st_size == 0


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
            _ending.at_end(lambda _: marker.unlink(missing_ok=True), last=True)
            return True
        os.close(descriptor)
