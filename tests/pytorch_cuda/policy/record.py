"""record.py CONF...: writes N.pickle for each setting, a snapshot of random work that dies.

The work has two streams, a private pool and calls of empty_cache(). The recording begins in the
middle of it. Prints, as JSON, the bytes that were allocated at each failure.
"""

import json
import random
import sys

import torch

MIB = 1 << 20


def work(rng, live, requests, side, pool):
    for _ in range(requests):
        size = rng.choice([rng.randint(1, MIB), rng.randint(MIB, 60 * MIB)])
        where = rng.choices(["main", "side", "pool"], [8, 2, 1])[0]
        scope = torch.cuda.stream(side if where == "side" else None)
        with torch.cuda.use_mem_pool(pool) if where == "pool" and pool else scope:
            tensor = torch.empty(size, dtype=torch.uint8, device="cuda")
        if rng.random() < 0.05:
            tensor.record_stream(side)
        live[rng.randrange(len(live))] = tensor
        if rng.random() < 0.01:
            torch.cuda.empty_cache()


def record(conf, path, side):
    torch._C._accelerator_setAllocatorSettings(conf)
    # PyTorch has no expandable segments in a MemPool.
    pool = None if "expandable_segments:True" in conf else torch.cuda.MemPool()
    rng = random.Random(1)
    live = [None] * 30
    work(rng, live, 200, side, pool)
    torch.cuda.memory._record_memory_history(stacks="python", clear_history=True)
    work(rng, live, 1000, side, pool)
    last = []
    try:
        while True:
            last.append(
                torch.empty(rng.randint(30, 90) * MIB + 1, dtype=torch.uint8, device="cuda")
            )
    except torch.OutOfMemoryError:
        allocated = torch.cuda.memory_stats()["active_bytes.all.current"]
    del last  # As the exception would, on its way up.
    torch.cuda.memory._dump_snapshot(path)
    torch.cuda.memory._record_memory_history(None)
    del live, pool
    torch.cuda.empty_cache()
    return allocated


side = torch.cuda.Stream()
print(json.dumps([record(conf, f"{n}.pickle", side) for n, conf in enumerate(sys.argv[1:])]))
