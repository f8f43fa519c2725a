"""Usage: small_job.py DEVICE. For tools/release, under `bfc run` and on the stand-in."""

import ctypes
import sys

import bfc
import torch

device = sys.argv[1]
model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 8))
model.to(device)
optimizer = torch.optim.Adam(model.parameters())
for rows in (512, 2048, 1024):
    optimizer.zero_grad()
    model(torch.ones(rows, 256, device=device)).sum().backward()
    optimizer.step()
assert bfc.current().stats()["peak_requested_bytes"] > 2048 * 1024 * 4

if device == "cuda":
    ctypes.CDLL(None).stand_in_keep_contents(True)
    sent = torch.arange(1 << 20)
    assert torch.equal(sent.to("cuda:0").to("cuda:1").cpu(), sent)
    side = torch.cuda.Stream()
    torch.ones(1 << 24, device=device).record_stream(side)
    held = bfc.current().stats()["pool_bytes"]
    torch.cuda.empty_cache()
    assert bfc.current().stats()["pool_bytes"] < held
    try:
        torch.empty(1 << 40, device=device)
    except RuntimeError as error:
        assert "out of memory" in str(error), error
    else:
        sys.exit("4 TiB were allocated")
