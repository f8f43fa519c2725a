"""Times `bfc analyze` on generated files of a million events, one of each kind.

usage: million_events.py BFC_BINARY [EVENTS [KIND...]]
"""

import os
import pickle
import pickletools
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

LIVE = 1000  # Buffers alive at a time.


def events(count: int) -> Iterator[tuple[int, bool, int, int]]:
    """Yields time, whether it frees, address and size."""
    for now in range(count):
        frees = now >= LIVE and now % 2 == 0
        slot = now if now < LIVE else now // 2 % LIVE
        yield now, frees, (1 << 40) + (slot << 20), 512 * (slot + 1)


def snapshot(count: int) -> Iterator[bytes]:
    """As PyTorch writes it, but by hand: Python would need a kilobyte for each entry."""

    def recall(index: int) -> bytes:
        return pickle.LONG_BINGET + struct.pack("<I", index)

    def plain(value: object) -> bytes:
        return pickletools.optimize(pickle.dumps(value, 2))[2:-1]

    words = ["action", "addr", "size", "stream", "time_us", "compile_context", "user_metadata"]
    words += ["frames", "alloc", "free_requested", "free_completed", ""]
    frames = [{"filename": f"src/layer{i}.py", "line": i, "name": "forward"} for i in range(500)]
    yield pickle.PROTO + b"\x04"
    for shared in [*words, *frames]:
        yield plain(shared) + pickle.MEMOIZE + pickle.POP
    word = {text: pickle.BINGET + bytes([index]) for index, text in enumerate(words)}
    stacks = [b"".join(recall(len(words) + i + j) for j in range(30)) for i in range(470)]
    begin = pickle.MEMOIZE + pickle.MARK
    context = word["compile_context"] + plain("N/A") + pickle.MEMOIZE
    rest = word["stream"] + plain(0) + context + word["user_metadata"] + word[""] + word["frames"]
    ends = [rest + pickle.EMPTY_LIST + begin + s + pickle.APPENDS + pickle.SETITEMS for s in stacks]
    numbers = struct.Struct("<" + "4sq" * 3)
    keys = [word[key] + pickle.LONG1 + b"\x08" for key in ("addr", "size", "time_us")]

    yield pickle.EMPTY_DICT + pickle.MARK + plain("segments") + pickle.EMPTY_LIST
    yield plain("device_traces") + pickle.EMPTY_LIST + pickle.EMPTY_LIST
    for now, frees, address, size in events(count):
        body = numbers.pack(keys[0], address, keys[1], size, keys[2], 10**15 + now)
        for action in ("free_requested", "free_completed") if frees else ("alloc",):
            head = pickle.EMPTY_DICT + begin + word["action"] + word[action]
            yield head + body + ends[now % 470] + pickle.APPEND
    yield pickle.APPEND + pickle.SETITEMS + pickle.STOP


def profile(count: int) -> Iterator[bytes]:
    yield b'{"traceEvents": [{}'
    for now, frees, address, size in events(count):
        head = f',\n{{"pid": 1, "tid": 1, "ts": {7e12 + now:.3f}, '
        yield (
            f'{head}"ph": "X", "cat": "cpu_op", "name": "aten::op{now % 50}", "dur": 0.5}}'
            f'{head}"ph": "i", "cat": "cpu_instant_event", "name": "[memory]", "args": '
            f'{{"Bytes": {-size if frees else size}, "Addr": {address}, "Device Type": 0, '
            f'"Device Id": -1, "Total Allocated": 0, "Total Reserved": 0, "Ev Idx": {now}}}}}'
        ).encode()
    yield b"]}"


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes([*out, value])


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def xplane(count: int) -> Iterator[bytes]:
    def names(number: int, *texts: bytes) -> bytes:
        entries = (field(1, key) + field(2, field(2, text)) for key, text in enumerate(texts, 1))
        return b"".join(field(number, entry) for entry in entries)

    def stat(key: int, value: int) -> bytes:
        return field(4, field(1, key) + field(4, value))

    others = stat(3, 1 << 30) * 12  # As many as the profiler writes.
    stats = {(at, size): stat(1, at) + stat(2, size) + others for _, _, at, size in events(LIVE)}
    line = b"".join(
        field(4, field(1, 1 + frees) + field(2, now) + stats[address, size])
        for now, frees, address, size in events(count)
    )
    metadata = names(4, b"MemoryAllocation", b"MemoryDeallocation")
    yield field(1, field(3, line) + metadata + names(5, b"addr", b"requested_bytes", b"other"))


def trace_csv(count: int) -> Iterator[bytes]:
    yield b"op,id,bytes,step,name\n"
    for now, frees, address, size in events(count):
        yield f"{'af'[frees]},{address},{size},{now // 10000},aten::op{now % 50}\n".encode()


def memory_dump(count: int) -> Iterator[bytes]:
    in_use = field(2, 512) + field(3, 500) + field(5, b"conv2d") + field(8, 1)
    for index in range(count):
        yield field(3, field(1, 512 * index) + (in_use if index % 2 else field(2, 512)))


def main() -> None:
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000
    for generate in (snapshot, profile, xplane, trace_csv, memory_dump):
        if sys.argv[3:] and generate.__name__ not in sys.argv[3:]:
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, generate.__name__)
            # In a child, so that its memory does not count toward the command's peak.
            if os.fork() == 0:
                with path.open("wb") as file:
                    file.writelines(generate(count))
                os._exit(0)
            os.wait()
            start = time.monotonic()
            child = subprocess.Popen([sys.argv[1], "analyze", path], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status != 0:
                sys.exit(f"bfc failed on {path.name}")
            print(
                f"{path.name:12} {path.stat().st_size >> 20:5} MiB file"
                f" {time.monotonic() - start:6.2f} s {usage.ru_maxrss >> 10:5} MiB peak"
            )


if __name__ == "__main__":
    main()
