"""Statistics, limits, streams and failures."""

import ctypes
import threading
from typing import Any

import torch

from scenarios import GIB, MIB, counts, driver, fits, overlap, probe, scenario, take


@scenario
def statistics() -> Any:
    seen: list[Any] = [torch.cuda.memory_allocated()]
    kept = [take(size) for size in (0, 1, 513, 777, MIB, MIB + 1, 4 * MIB, 64 * MIB)]
    assert all(tensor.data_ptr() % 512 == 0 for tensor in kept)
    del kept[3], kept[-1]
    seen += [sorted(torch.cuda.memory_stats()), counts(), counts(1)]
    assert torch.cuda.max_memory_reserved() >= torch.cuda.max_memory_allocated() > 64 * MIB
    torch.cuda.reset_peak_memory_stats()
    seen.append(counts())
    torch.cuda.reset_accumulated_memory_stats()
    seen += [counts(), torch.cuda.memory_summary().splitlines()[:9]]
    return seen


@scenario
def both_registries() -> Any:
    kept = take(4 * MIB)
    take(64 * MIB)
    accelerator = torch.accelerator
    seen = [accelerator.memory_allocated(), accelerator.max_memory_allocated()]
    accelerator.reset_peak_memory_stats()
    del kept
    accelerator.empty_cache()
    return [*seen, torch.cuda.max_memory_allocated(), accelerator.memory_reserved()]


@scenario
def reserved_is_what_the_driver_gave() -> Any:
    kept = [take(size * MIB) for size in (3, 100, 7, 300)]
    seen = []
    while kept:
        del kept[len(kept) // 2]
        torch.cuda.empty_cache()
        free, total = torch.cuda.mem_get_info()
        seen.append(total - free - torch.cuda.memory_reserved())
    return [seen, torch.cuda.memory_reserved()]


@scenario
def fraction() -> Any:
    seen: list[Any] = [torch.cuda.get_per_process_memory_fraction()]
    torch.cuda.set_per_process_memory_fraction(0.25)
    seen += [torch.cuda.get_per_process_memory_fraction(), fits(6 * GIB), fits(3 * GIB // 2)]
    seen.append(fits(6 * GIB, device=1))
    torch.cuda.set_per_process_memory_fraction(1.0)
    torch.cuda.empty_cache()
    kept = take(4 * GIB)
    torch.cuda.set_per_process_memory_fraction(0.25)  # Below what is live.
    reserved = torch.cuda.memory_reserved()
    fits(GIB)
    seen.append(torch.cuda.memory_reserved() <= reserved)
    del kept
    torch.cuda.empty_cache()
    return [*seen, fits(3 * GIB), fits(GIB)]


@scenario
def fraction_from_the_environment() -> Any:
    torch.cuda.memory._set_allocator_settings("per_process_memory_fraction:0.5")
    return [fits(5 * GIB), fits(3 * GIB)]


@scenario
def memory_that_others_give_back_can_be_used() -> Any:
    outside = ctypes.c_void_p()
    assert driver.cudaMalloc(ctypes.byref(outside), ctypes.c_size_t(6 * GIB)) == 0
    before = fits(4 * GIB)
    driver.cudaFree(outside)
    return [before, fits(4 * GIB)]


@scenario
def cache_info() -> Any:
    def largest(guess: int) -> int:
        size = ctypes.c_size_t(guess)
        probe().cache_info(0, ctypes.byref(size))
        return size.value

    kept = take(GIB)
    assert largest(0) == torch.cuda.mem_get_info()[0]
    del kept
    take(6 * GIB)
    return [largest(0) >= 6 * GIB, largest(1) >= 6 * GIB, largest(9 * GIB)]


@scenario
def raw_calls() -> Any:
    pointer = torch.cuda.caching_allocator_alloc(1000, stream=torch.cuda.Stream())
    seen = [torch.cuda.caching_allocator_alloc(0), counts()]
    torch.cuda.caching_allocator_delete(pointer)
    try:
        torch.cuda.caching_allocator_delete(pointer)
    except RuntimeError as error:
        seen.append("invalid device pointer" in str(error))
    torch.cuda.memory.caching_allocator_enable(False)
    uncached = take(MIB).fill_(1)
    torch.cuda.memory.caching_allocator_enable(True)
    seen.append(counts())
    del uncached
    return seen


@scenario
def copies_keep_their_bytes() -> Any:
    driver.stand_in_keep_contents(True)
    tensor = torch.arange(1000).cuda()
    lazy = tensor._lazy_clone()
    lazy.data_ptr()
    tensor.resize_(MIB)
    return [lazy.cpu().tolist(), tensor[:1000].cpu().tolist()]


@scenario
def record_stream() -> Any:
    side, tensor = torch.cuda.Stream(), take(4 * MIB)
    address = tensor.data_ptr()
    with torch.cuda.stream(side):
        tensor.fill_(1)
    tensor.record_stream(side)
    del tensor
    following = take(4 * MIB).fill_(2)
    seen = [overlap(address, following.data_ptr(), 4 * MIB), counts()]
    torch.cuda.synchronize()
    take(1)
    return [*seen, torch.cuda.memory_stats()["active_bytes.all.current"]]


@scenario
def streams_and_threads_take_turns_with_most_of_the_card() -> Any:
    def work() -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            take(5 * GIB).fill_(1)

    for _ in range(3):
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    return counts()


@scenario
def threads_at_once() -> Any:
    take(1)
    probe().work_in_threads()
    torch.cuda.memory._record_memory_history(context=None)
    probe().work_in_threads()
    for device in (0, 1):
        torch.cuda.synchronize(device)
    torch.cuda.empty_cache()
    sure = ("allocation.all.", "requested_bytes.all.", "active.all.", "reserved_bytes.all.current")
    return [
        {key: value for key, value in stats.items() if key.startswith(sure) and "peak" not in key}
        for stats in map(torch.cuda.memory_stats, (0, 1))
    ]


@scenario
def peaks_of_threads_that_take_turns() -> Any:
    weights = torch.ones(MIB, device="cuda", requires_grad=True)
    seen = []
    for steps in (1, 3):
        for _ in range(steps):
            (weights * 2)[: MIB // 8].exp().sum().backward()
        seen.append(counts())
        torch.cuda.reset_peak_memory_stats()
    return seen


@scenario
def out_of_memory() -> Any:
    heard: list[Any] = []

    def observe(device: int, size: int, total: int, free: int) -> None:
        heard.append([device, size, total, len(torch.cuda.memory_snapshot()) > 0])

    kept = take(6 * GIB)
    torch._C._cuda_attach_out_of_memory_observer(observe)
    try:
        take(4 * GIB)
    except torch.OutOfMemoryError as error:
        heard.append(str(error)[: len("CUDA out of memory. Tried to allocate 4.00 GiB.")])
    del kept
    return [list(heard), counts(), fits(7 * GIB), fits(1 << 61)]


@scenario
def a_driver_fault_is_not_out_of_memory() -> Any:
    take(1)
    ways = (b"cudaMalloc", b"cuMemAlloc_v2", b"cuMemCreate")
    before = {way: driver.stand_in_calls(way) for way in ways}
    take(64 * MIB)
    (grow,) = (way for way in ways if driver.stand_in_calls(way) > before[way])
    driver.stand_in_fail(grow, ctypes.c_uint64(0), ctypes.c_uint64(1000), 700)
    try:
        take(7 * GIB)
    except RuntimeError as error:
        return isinstance(error, torch.OutOfMemoryError)
    raise AssertionError("the fault was lost")


@scenario
def profiler() -> Any:
    take(1)
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        take(4 * MIB)
        fits(9 * GIB)
    return {event.key: event.device_memory_usage for event in profile.key_averages()}
