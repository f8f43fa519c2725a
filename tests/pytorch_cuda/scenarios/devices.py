"""Two devices."""

import os
from typing import Any

import torch

from scenarios import GIB, MIB, counts, driver, fits, overlap, scenario, take


def copy_between_devices() -> Any:
    driver.stand_in_keep_contents(True)
    older = torch.arange(1000).cuda(0)
    copied = older.to("cuda:1")
    older.to("cuda:1", torch.float32)  # A kernel on one device, that reaches into the other.
    younger = torch.empty(64 * MIB, device="cuda:1")
    younger.to("cuda:0", torch.float16).to("cuda:1", torch.float32)
    return [copied.to("cuda:0").cpu().tolist(), counts(0), counts(1)]


@scenario
def copies_between_peers() -> Any:
    return copy_between_devices()


@scenario
def copies_between_devices_that_are_not_peers() -> Any:
    os.environ["STAND_IN_PEERS"] = "0"
    return copy_between_devices()


@scenario
def another_devices_stream_holds_a_block_back() -> Any:
    remote, tensor = torch.cuda.Stream(1), take(4 * MIB)
    address = tensor.data_ptr()
    with torch.cuda.stream(remote):
        take(MIB, 1).fill_(1)
    tensor.record_stream(remote)
    del tensor
    return overlap(address, take(4 * MIB).data_ptr(), 4 * MIB)


@scenario
def only_the_device_in_use_gets_a_context() -> Any:
    torch.cuda.set_device(1)
    torch.cuda.set_per_process_memory_fraction(0.5, 0)
    seen = [fits(7 * GIB, device=1), torch.cuda.memory_allocated(0)]
    torch.cuda.empty_cache()
    torch.cuda.memory_snapshot()
    return [*seen, driver.stand_in_has_context(0), driver.stand_in_has_context(1)]


@scenario
def the_script_chooses_the_visible_devices() -> Any:
    assert driver.stand_in_calls(b"") == 0
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    take(1)
    return torch._C._cuda_getDeviceCount()
