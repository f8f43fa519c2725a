"""lockstep.py SEED REQUESTS CONF...: the same random work for PyTorch and policy=pytorch.

Every address, every failure and both allocators' totals must agree. The device's size is the
limit. Prints, as JSON, how often each setting's work was refused and how often it freed memory.
"""

import bisect
import ctypes
import json
import random
import re
import sys

import bfc
import torch
from bfc import _native

MIB = 1 << 20

allocate = _native.library.bfc_allocate_on_stream
allocate.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_void_p]
allocate.restype = ctypes.c_void_p
deallocate = _native.library.bfc_deallocate
deallocate.argtypes = [ctypes.c_void_p, ctypes.c_void_p]


def as_options(conf):
    within_lists = re.sub(r"\[.*?\]", lambda match: match[0].replace(",", ";"), conf)
    return ",".join(setting.replace(":", "=", 1) for setting in within_lists.split(","))


class Segments:
    """Turns an allocator's address into its segment's number, by first use, and an offset."""

    def __init__(self):
        self.starts = []
        self.known = {}

    def locate(self, address, size_if_new):
        above = bisect.bisect_right(self.starts, address)
        start = self.starts[above - 1] if above else None
        if start is None or address - start >= self.known[start][1]:
            start = address
            self.starts.insert(above, start)
            self.known[start] = (len(self.known), size_if_new)
        return self.known[start][0], address - start


def random_size(rng, card):
    edge = rng.choice([512, MIB, 10 * MIB, 20 * MIB, 32 * MIB, 64 * MIB])
    return rng.choice(
        [
            rng.randint(1, MIB),
            int(2 ** rng.uniform(0, 24)),
            rng.randint(MIB, card // 6),
            edge + rng.choice([-511, -1, 0, 1, 512]),
            rng.randint(1, 24) * 2 * MIB,
        ]
    )


def configure(conf):
    """PyTorch keeps these from one setting to the next, and reads its cap only at the start."""
    torch._C._accelerator_setAllocatorSettings(
        f"expandable_segments:False,max_non_split_rounding_mb:20,{conf}"
    )
    cap = re.search(r"per_process_memory_fraction:([0-9.]+)", conf)
    torch.cuda.set_per_process_memory_fraction(float(cap[1]) if cap else 1.0)
    torch.cuda.reset_accumulated_memory_stats()


def compare(conf, rng, requests, streams):
    configure(conf)
    card = torch.cuda.mem_get_info()[1]
    ours = bfc.Allocator(f"backing=simulated,policy=pytorch,limit={card},{as_options(conf)}")
    their_segments, our_segments = Segments(), Segments()
    live = []
    obtained = 0

    def free_one():
        their_address, our_address = live.pop(rng.randrange(len(live)))
        torch.cuda.caching_allocator_delete(their_address)
        assert deallocate(ours._handle, our_address) == 0

    for request in range(requests):
        while live and rng.random() < len(live) / (len(live) + 30):
            free_one()
        if rng.random() < 0.003:
            torch.cuda.empty_cache()
            ours.trim()

        size, stream = random_size(rng, card), rng.choices(streams, [6, 2, 1])[0]
        our_address = allocate(ours._handle, size, 0, stream)
        try:
            their_address = torch.cuda.caching_allocator_alloc(size, 0, stream)
        except torch.OutOfMemoryError:
            their_address = None
        where = f"{conf}: request {request}, for {size} bytes"
        assert (our_address is None) == (their_address is None), where
        their_stats, our_stats = torch._C._cuda_memoryStats(0), ours.stats()
        reserved = their_stats["reserved_bytes"]["all"]
        assert our_stats["pool_bytes"] == reserved["current"], where
        assert our_stats["bytes_in_use"] == their_stats["allocated_bytes"]["all"]["current"], where
        grown, obtained = reserved["allocated"] - obtained, reserved["allocated"]
        if our_address is not None:
            live.append((their_address, our_address))
            reach = range_size(card, size) if "expandable_segments:True" in conf else grown
            their_place = their_segments.locate(their_address, reach)
            assert our_segments.locate(our_address, reach) == their_place, where

    while live:
        free_one()
    torch.cuda.empty_cache()
    return {"failures": their_stats["num_ooms"], "releases": their_stats["num_device_free"]}


def range_size(card, size):
    page = 2 * MIB if size <= MIB else 20 * MIB
    return -(-(card + card // 8) // page) * page


def main(seed, requests, *confs):
    streams = [0] + [torch.cuda.Stream().cuda_stream for _ in range(2)]
    rng = random.Random(int(seed))
    print(json.dumps([compare(conf, rng, int(requests), streams) for conf in confs]))


main(*sys.argv[1:])
