"""A file that a job's processes share, so that one of them can speak for all.

The outermost process that takes part leads, and speaks when it ends. Under a launcher that is not
Python there are several, and the first to end with something to say waits a little for the rest.
"""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator
from typing import BinaryIO

from bfc import _ending, _report
from bfc._rank import say
from bfc._report import Entry

_LED = "BFC_RUN_LED"
_SECONDS_TO_WAIT = 5
# Bytes of the file, for locks. Unlike flock's, these do not pass to forked workers.
_EDITING, _LEADERS, _FOLLOWERS = range(3)

began = time.time()
_path: str | None = None
_file: BinaryIO | None = None
_idle_remark: str | None = None  # Only a leader has one.
_used_gpu = False
_unshared: list[Entry] = []


def belong_to(path: str, job_began: float) -> None:
    global _path, began
    _path, began = path, job_began


def lead(idle_remark: str) -> None:
    """Unless an ancestor does. The remark is for a job that turns out to use no GPU."""
    global _idle_remark
    if _path is None or os.environ.get(_LED) == _path:
        return
    os.environ[_LED], _idle_remark = _path, idle_remark
    _ending.at_end(_leave, last=True)
    with contextlib.suppress(OSError), _editing() as file:
        fcntl.lockf(file, fcntl.LOCK_SH, 1, _LEADERS)


def sign_in() -> bool:
    """For a process that starts to use a GPU. Returns whether it is the job's first."""
    global _used_gpu
    _used_gpu = first = True
    _ending.at_end(_leave, last=True)
    with contextlib.suppress(OSError), _editing() as file:
        fcntl.lockf(file, fcntl.LOCK_SH, 1, _FOLLOWERS)
        if first := _read(file) is None:
            _write(file, [])
    return first


def submit(entry: Entry) -> None:
    """As this process ends."""
    _unshared.append(entry)
    _ending.at_end(_leave, last=True)


def _leave(ending: _ending.Ending) -> None:
    try:
        entries = _hand_in()
    except OSError:
        entries = _unshared if _used_gpu else None
    if entries is None and _idle_remark and ending.error is None and not ending.signalled:
        say(_idle_remark)
    # A launcher ends the other ranks whatever the first one died of.
    if entries and (ending.signalled or any(entry["failed"] for entry in entries)):
        _report.tell(entries)


def _hand_in() -> list[Entry] | None:
    """Returns what this process is to report, or None if no process has used a GPU."""
    with _editing() as file:
        if _unshared:
            _write(file, (_read(file) or []) + _unshared)
            _unshared.clear()
        fcntl.lockf(file, fcntl.LOCK_UN, 2, _LEADERS)
        if _idle_remark is None and _is_held(file, _LEADERS):
            return []
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while True:
        with _editing() as file:
            entries = _read(file)
            if not _is_held(file, _LEADERS) and not _is_held(file, _FOLLOWERS):
                os.unlink(file.name)
                return entries if entries is not None or not _used_gpu else []
            if not entries or time.monotonic() > deadline:
                if entries:
                    _write(file, [])
                return entries or []
        time.sleep(0.05)


@contextlib.contextmanager
def _editing() -> Iterator[BinaryIO]:
    """The file stays open, since closing it would drop this process's locks."""
    global _file
    if _path is None:
        raise FileNotFoundError("this process is no part of a job")
    while True:
        file = _file = _file or open(_path, "a+b", 0, opener=_open_privately)  # noqa: SIM115
        fcntl.lockf(file, fcntl.LOCK_EX, 1, _EDITING)
        if os.fstat(file.fileno()).st_nlink > 0:
            break
        file.close()  # The last to leave has removed it.
        _file = None
    try:
        yield file
    finally:
        fcntl.lockf(file, fcntl.LOCK_UN, 1, _EDITING)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


def _is_held(file: BinaryIO, byte: int) -> bool:
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
    except (BlockingIOError, PermissionError):
        return True
    fcntl.lockf(file, fcntl.LOCK_UN, 1, byte)
    return False


def _read(file: BinaryIO) -> list[Entry] | None:
    file.seek(0)
    entries: list[Entry] | None = json.loads(file.read() or "null")
    return entries


def _write(file: BinaryIO, entries: list[Entry]) -> None:
    file.truncate(0)
    file.write(json.dumps(entries).encode())


def _forget() -> None:
    global _idle_remark, _used_gpu
    _idle_remark, _used_gpu = None, False


os.register_at_fork(after_in_child=_forget)
