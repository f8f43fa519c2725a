"""Other processes, and libraries that care what kind of memory they have."""

import ctypes
from typing import Any

import torch

from scenarios import GIB, MIB, blocks, counts, driver, fits, overlap, probe, scenario, take

CUDA_STREAM_PER_THREAD = 2


def set_expandable(on: bool) -> None:
    torch.cuda.memory._set_allocator_settings(f"expandable_segments:{on}")


def can_be_exported(tensor: Any) -> bool:
    """As vLLM's all-reduce does it, from the start of the tensor's segment."""
    (start,) = (
        segment["address"]
        for segment in torch.cuda.memory_snapshot()
        if 0 <= tensor.data_ptr() - segment["address"] < segment["total_size"]
    )
    handle = ctypes.create_string_buffer(64)
    return bool(driver.cudaIpcGetMemHandle(handle, ctypes.c_void_p(start)) == 0)


@scenario
def a_shared_tensor_keeps_its_bytes_and_its_views() -> Any:
    driver.stand_in_keep_contents(True)
    tensor = torch.arange(1000).cuda()
    view = tensor[10:20]
    _, handle, size, offset, *_ = tensor.untyped_storage()._share_cuda_()
    address = tensor.data_ptr()
    again = tensor.untyped_storage()._share_cuda_()
    assert (again[1], again[3], tensor.data_ptr()) == (handle, offset, address)
    assert view.data_ptr() == address + 80 and can_be_exported(tensor)
    empty = take(0).untyped_storage()._share_cuda_()[2]
    return [size, empty, view.cpu().tolist(), torch.cuda.memory_allocated()]


@scenario
def idle_memory_makes_room_for_a_shared_tensor() -> Any:
    take(7 * GIB)
    tensor = take(3 * GIB)
    return [tensor.untyped_storage()._share_cuda_()[2], torch.cuda.memory_stats()["num_ooms"]]


@scenario
def plain_memory_on_request() -> Any:
    torch.cuda.memory._record_memory_history(context=None)
    take(64 * MIB)
    set_expandable(False)
    plain, side = take(32 * MIB), torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        output = plain + 1
    assert can_be_exported(plain) and can_be_exported(output)
    if torch.cuda.get_allocator_backend() == "bfc":
        set_expandable(True)
    later = take(4 * MIB)
    assert torch._C._has_Standard_Deleter(output.untyped_storage()._cdata)  # For graph trees.
    plain.record_stream(side)
    graph.replay()
    snapshot = torch.cuda.memory._snapshot()
    actions = ("alloc", "free_requested", "free_completed")
    trace = [
        [e["action"], e["size"]] for e in snapshot["device_traces"][0] if e["action"] in actions
    ]
    return [blocks(snapshot["segments"]), trace, counts(), later.numel()]


@scenario
def plain_and_usual_memory_take_turns_with_most_of_the_card() -> Any:
    on_bfc = torch.cuda.get_allocator_backend() == "bfc"
    seen = []
    for expandable in (on_bfc, False, on_bfc, False):
        set_expandable(expandable)
        seen.append(fits(6 * GIB))
    return [seen, counts()]


@scenario
def the_per_thread_stream() -> Any:
    stream, tensor = torch.cuda.ExternalStream(CUDA_STREAM_PER_THREAD), take(4 * MIB)
    address = tensor.data_ptr()
    with torch.cuda.stream(stream):
        tensor.fill_(1)
        own = take(MIB).fill_(1)
    tensor.record_stream(stream)
    del tensor, own
    return overlap(address, take(4 * MIB).fill_(2).data_ptr(), 4 * MIB)


@scenario
def a_tracker_always_knows_what_is_mapped() -> Any:
    """As torchcomms does, which registers memory with a network card. Pages move at the end."""
    take(1)
    torch.cuda.empty_cache()
    probe().follow_segments()
    kept = [take(1000 * MIB) for _ in range(7)]
    del kept[::2]
    kept += [take(3 * GIB)] if fits(3 * GIB) else []
    for tensor in kept:
        assert probe().is_registered(*map(ctypes.c_size_t, (tensor.data_ptr(), tensor.numel())))
    registered = ctypes.c_size_t()
    probe().count_registered(ctypes.byref(registered))
    return registered.value == torch.cuda.memory_reserved()
