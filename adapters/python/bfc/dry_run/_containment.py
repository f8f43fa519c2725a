"""Has the kernel keep a process, and all that it starts, from changing anything outside a folder.

Files are guarded by Landlock, or without it by read-only mounts in a user namespace. A seccomp
filter does the rest. None of it needs root.
"""

import ctypes
import errno
import glob
import os
import platform
import re
import signal
import struct
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)

# The numbers of system calls, on x86-64 and on arm64.
_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_SOCKET = (41, 198)
_DENIED = {"truncate": (76, 45), "io_uring_setup": (425, 425)}
# These succeed and do nothing. Landlock does not guard what is stored about a file, and a process
# that left its group would outlive the run.
_IGNORED = {
    **{"setsid": (112, 157), "setpgid": (109, 154)},
    **{"chmod": (90, None), "fchmod": (91, 52), "fchmodat": (268, 53), "fchmodat2": (452, 452)},
    **{"chown": (92, None), "lchown": (94, None), "fchown": (93, 55), "fchownat": (260, 54)},
    **{"utime": (132, None), "utimes": (235, None), "futimesat": (261, None)},
    **{"utimensat": (280, 88), "setxattrat": (463, 463), "removexattrat": (466, 466)},
    **{"setxattr": (188, 5), "lsetxattr": (189, 6), "fsetxattr": (190, 7)},
    **{"removexattr": (197, 14), "lremovexattr": (198, 15), "fremovexattr": (199, 16)},
}

_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 444, 445, 446
_WRITE_FILE = 1 << 1
# By the version of Landlock that brought them: to write, make and remove; to move; to truncate;
# to control a device; to connect to a socket file.
_RIGHTS = {1: _WRITE_FILE | 0x1FF0, 2: 1 << 13, 3: 1 << 14, 5: 1 << 15, 9: 1 << 16}
_SCOPES_VERSION, _ABSTRACT_SOCKETS_AND_SIGNALS = 6, 3


def contain(scratch: Path) -> None:
    """Call it between fork and exec. Raises OSError if that cannot be done."""
    _prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
    _prctl(38, 1)  # PR_SET_NO_NEW_PRIVS
    try:
        _restrict_with_landlock(scratch)
    except OSError as landlock:
        try:
            _mount_read_only(scratch)
        except OSError as mounts:
            raise OSError(
                f"Landlock (Linux 5.13 or later) gives '{landlock.strerror}', "
                f"and user namespaces give '{mounts.strerror}'"
            ) from None
    _filter_calls()


def adopt_orphans() -> None:
    """So that this process can wait until the last of a run's is gone."""
    _prctl(36, 1)  # PR_SET_CHILD_SUBREAPER


def _call(function: str, *arguments: int | bytes | None) -> int:
    widened = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _prctl(option: int, first: int, second: int | bytes = 0) -> None:
    _call("prctl", option, first, second, 0, 0)


def _restrict_with_landlock(scratch: Path) -> None:
    version = _call("syscall", _LANDLOCK_CREATE, None, 0, 1)
    rights = sum(bits for since, bits in _RIGHTS.items() if since <= version)
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if version >= _SCOPES_VERSION else 0
    rules = _call("syscall", _LANDLOCK_CREATE, struct.pack("3Q", rights, 0, scopes), 24, 0)
    writable = {str(scratch): rights, os.devnull: _WRITE_FILE, "/dev/zero": _WRITE_FILE}
    for path, allowed in writable.items():
        rule = struct.pack("=Qi", allowed, os.open(path, os.O_PATH))
        _call("syscall", _LANDLOCK_ADD, rules, 1, rule, 0)
    _call("syscall", _LANDLOCK_RESTRICT, rules, 0)


def _mount_read_only(scratch: Path) -> None:
    new_user, new_mounts, new_network = 0x10000000, 0x20000, 0x40000000
    read_only, remount, bind, recursive, private = 1, 32, 4096, 16384, 1 << 18
    user, group = os.geteuid(), os.getegid()
    _call("unshare", new_user | new_mounts | new_network)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _call("mount", None, b"/", None, recursive | private, None)
    mounts = Path("/proc/self/mountinfo").read_bytes().splitlines()
    _call("mount", bytes(scratch), bytes(scratch), None, bind, None)
    for mount in mounts:
        path = re.sub(rb"\\(\d{3})", lambda code: bytes([int(code[1], 8)]), mount.split()[4])
        try:
            kept = os.statvfs(path).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
            _call("mount", None, path, None, remount | bind | read_only | kept, None)
        except OSError as error:
            # A mount that is covered by another, or out of reach, is so for the script too.
            if error.errno not in (errno.EINVAL, errno.ENOENT, errno.EACCES) or path == b"/":
                raise
    # A device can be written on a read-only mount.
    for device in glob.glob(b"/dev/nvidia*") + glob.glob(b"/dev/dxg"):
        if not os.path.isdir(device):
            _call("mount", b"/dev/null", device, None, bind, None)


def _filter_calls() -> None:
    machine = platform.machine()
    if machine not in _ARCHITECTURES:
        raise OSError(f"there is no filter of system calls for {machine}")
    column = list(_ARCHITECTURES).index(machine)
    load, if_equal, answer, allow, error = 0x20, 0x15, 0x06, 0x7FFF0000, 0x50000
    program = [
        (load, 0, 0, 4),
        (if_equal, 1, 0, _ARCHITECTURES[machine]),
        (answer, 0, 0, error | errno.ENOSYS),
        (load, 0, 0, 0),
    ]
    for calls, code in (_DENIED, errno.EACCES), (_IGNORED, 0):
        for numbers in calls.values():
            if (number := numbers[column]) is not None:
                program += [(if_equal, 0, 1, number), (answer, 0, 0, error | code)]
    program += [
        (if_equal, 0, 3, _SOCKET[column]),
        (load, 0, 0, 16),
        (if_equal, 1, 0, 1),  # AF_UNIX, by which a loader's workers hand over batches.
        (answer, 0, 0, error | errno.ENETUNREACH),
        (answer, 0, 0, allow),
    ]
    steps = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    try:
        _prctl(22, 2, struct.pack("HP", len(program), ctypes.addressof(steps)))  # PR_SET_SECCOMP
    except OSError as refusal:
        raise OSError(f"seccomp gives '{refusal.strerror}'") from None
