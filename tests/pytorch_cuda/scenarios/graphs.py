"""CUDA graphs, pools and checkpoints. A replay fails if it touches what is no longer mapped."""

import gc
import os
from typing import Any

import torch

from scenarios import GIB, MIB, blocks, counts, driver, fits, overlap, scenario, take

SIZE = 32 * MIB


def capture(tensor: Any, pool: Any = None) -> tuple[Any, int, Any]:
    """A graph, the address of a temporary that it writes, and its output."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=pool):
        temporary = tensor + 1
        output = temporary * 2
    return graph, temporary.data_ptr(), output


@scenario
def a_graphs_memory_stays_mapped_and_private() -> Any:
    source = take(SIZE)
    graph, temporary, output = capture(source)
    torch.cuda.empty_cache()
    others = []
    while fits(GIB // 4):
        others.append(take(GIB // 4))
    while fits(SIZE):
        others.append(take(SIZE))
        assert not overlap(temporary, others[-1].data_ptr(), SIZE)
    graph.replay()
    del others
    seen: list[Any] = [blocks(torch.cuda.memory_snapshot(graph.pool()))]
    del graph
    torch.cuda.empty_cache()
    output.fill_(1)  # It outlives its graph.
    torch.rand(4, device="cuda")
    del output, source
    torch.cuda.empty_cache()
    return [*seen, torch.cuda.memory_allocated(), torch.cuda.memory_reserved()]


@scenario
def graphs_share_a_pool() -> Any:
    source = take(SIZE)
    first, temporary, first_output = capture(source)
    second, reused, second_output = capture(source, first.pool())
    pool = first.pool()
    del first, first_output
    torch.cuda.empty_cache()
    second.replay()
    return [reused == temporary, blocks(torch.cuda.memory_snapshot(pool))]


@scenario
def a_capture_with_a_second_stream() -> Any:
    source, side, graph = take(SIZE), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        shared = source + 1
        address = shared.data_ptr()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            result = shared + 1
        shared.record_stream(side)
        del shared
        later = source + 2
        torch.cuda.current_stream().wait_stream(side)
    graph.replay()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    graph.replay()
    active = torch.cuda.memory_stats()["active_bytes.all.current"]
    return [overlap(address, later.data_ptr(), SIZE), result.numel(), active]


@scenario
def out_of_memory_in_a_capture() -> Any:
    source, graph = take(SIZE), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        take(3 * GIB).fill_(1)
        refused = not fits(9 * GIB)
        source.add_(1)
    graph.replay()
    return [refused, fits(6 * GIB), graph.reset(), fits(6 * GIB)]


@scenario
def mem_pool() -> Any:
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        seen: list[Any] = [pool.use_count()]
        inside, freed = take(SIZE), take(SIZE).data_ptr()
    outside = take(SIZE)
    seen += [pool.use_count(), blocks(pool.snapshot()), overlap(freed, outside.data_ptr(), SIZE)]
    assert {segment["segment_pool_id"] for segment in pool.snapshot()} == {pool.id}
    del inside, outside, pool
    torch.cuda.empty_cache()
    return [*seen, counts(), torch.cuda.memory_reserved()]


@scenario
def mem_pool_that_lends_at_a_failure() -> Any:
    seen = []
    for lends in (False, True):
        pool = torch.cuda.MemPool(use_on_oom=lends)
        with torch.cuda.use_mem_pool(pool):
            take(6 * GIB)
        seen.append(fits(4 * GIB))
        del pool
    return seen


@scenario
def mem_pool_with_its_own_source() -> Any:
    torch.cuda.memory._record_memory_history(context=None)
    source = torch.cuda.memory.CUDAPluggableAllocator(
        os.environ["BFC_PROBE"], "own_alloc", "own_free"
    )
    outside = take(SIZE)
    pool = torch.cuda.MemPool(source.allocator())
    before = driver.stand_in_calls(b"cudaMalloc")
    with torch.cuda.use_mem_pool(pool):
        inside = take(SIZE)
    trace = torch.cuda.memory._snapshot()["device_traces"][0]
    seen = [
        driver.stand_in_calls(b"cudaMalloc") - before,
        [entry["size"] for entry in trace if entry["action"] == "alloc"],
        blocks(pool.snapshot()),
        torch.cuda.memory_allocated(),
    ]
    del inside, outside, pool
    torch.cuda.empty_cache()
    return [*seen, torch.cuda.memory_reserved()]


@scenario
def checkpoints() -> Any:
    source = take(SIZE)
    graph, _, output = capture(source)
    pool, address = graph.pool(), output.data_ptr()
    state = torch._C._cuda_getCheckpointState(0, pool)
    del output
    later, _, newer = capture(take(3 * SIZE), pool)
    seen = [torch._C._cuda_checkPoolLiveAllocations(0, pool, {address})]

    # As after a replay: the output has a storage again, which does not own its memory.
    storage = torch._C._construct_storage_from_data_pointer(address, source.device, SIZE)
    torch._C._cuda_setCheckpointPoolState(
        0, state, [newer.untyped_storage()._cdata], [storage._cdata]
    )
    seen += [
        torch._C._cuda_checkPoolLiveAllocations(0, pool, {address}),
        torch._C._has_Standard_Deleter(storage._cdata),
        blocks(torch.cuda.memory_snapshot(pool)),
    ]
    del newer, storage
    graph.replay()
    return [*seen, torch._C._cuda_checkPoolLiveAllocations(0, pool, set()), later.pool() == pool]


@scenario
def graph_trees() -> Any:
    """What mode="reduce-overhead" runs on, without Triton. A branch restores a checkpoint."""
    from torch._inductor import config, cudagraph_trees

    config.triton.slow_path_cudagraph_asserts = True
    stem, left, right = (
        torch.compile(function, backend="cudagraphs")
        for function in (lambda x: (x + 1) * 2, lambda x: x.sin() + 1, lambda x: x.cos() * 3)
    )
    source = torch.empty(MIB, device="cuda")
    for branch in (left, left, left, right, right, left, right):
        torch.compiler.cudagraph_mark_step_begin()
        branch(stem(source))
    manager = cudagraph_trees.get_manager(0)
    assert manager and manager.debug_checkpointing_counter > 0
    gc.collect()
    return [manager.debug_checkpointing_counter, torch.cuda.memory_allocated()]
