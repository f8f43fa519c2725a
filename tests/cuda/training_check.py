"""Trains on a GPU with PyTorch's own allocator and with bfc, and compares.

It needs a Python with the CUDA build of PyTorch and the package bfc. Exits with 0 if all is well.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from typing import Any

import torch
from torch import nn


def train_transformer(steps: int) -> dict[str, Any]:
    """Lengths vary, which is what fragments a pool."""
    layer = nn.TransformerEncoderLayer(512, 8, 2048, dropout=0.0, batch_first=True)
    model = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    losses, seconds = [], []
    for length in random.Random(0).choices(range(128, 513), k=steps):
        batch = torch.randn(16, length, 512, device="cuda")
        torch.cuda.synchronize()
        start = time.perf_counter()
        loss = (model(batch) - batch).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
    return {
        "losses": losses,
        "mean step (ms)": 1000 * statistics.mean(seconds[1:]),
        "peak allocated (MiB)": torch.cuda.max_memory_allocated() / 2**20,
        "peak reserved (MiB)": torch.cuda.max_memory_reserved() / 2**20,
    }


def replay_graph() -> bool:
    """Whether a replay is right, and spares the tensors that were made after its capture."""
    source, graph = torch.zeros(1 << 22, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = (source + 1) * 2
    torch.cuda.empty_cache()
    later = [torch.full_like(source, 7) for _ in range(8)]
    source.fill_(3)
    graph.replay()
    return not any((t != n).any() for t, n in [(result, 8), *((t, 7) for t in later)])


def train_convolutions(with_cudnn: bool) -> list[float]:
    torch.use_deterministic_algorithms(False)
    torch.backends.cudnn.enabled = torch.backends.cudnn.benchmark = with_cudnn
    model = nn.Sequential(nn.Conv2d(3, 64, 3), nn.ReLU(), nn.Conv2d(64, 64, 3)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    losses = []
    for side in (64, 96, 64):
        loss = model(torch.randn(16, 3, side, side, device="cuda")).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def work(flags: argparse.Namespace) -> dict[str, Any]:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # For results that repeat.
    torch.use_deterministic_algorithms(True)
    torch.manual_seed(0)
    return {
        **train_transformer(flags.steps),
        "graph": replay_graph(),
        "convolutions": train_convolutions(not flags.without_cudnn),
        "backend": torch.cuda.get_allocator_backend(),
        "card": torch.cuda.get_device_name(),
    }


def run(*launcher: str) -> Any:
    command = [sys.executable, *launcher, __file__, "--worker", *sys.argv[1:]]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def compare() -> bool:
    stock, ours = run(), run("-m", "bfc", "run", "--conf", "backing=cuda")
    print(f"{stock['card']}, PyTorch {torch.__version__}\n{'':24}{'stock':>10}{'bfc':>10}")
    for figure in ("mean step (ms)", "peak allocated (MiB)", "peak reserved (MiB)"):
        print(f"{figure:24}{stock[figure]:10.1f}{ours[figure]:10.1f}")
    checks = {
        "bfc served the second run": ours["backend"] == "bfc" != stock["backend"],
        "the losses are the same, to the last bit": ours["losses"] == stock["losses"],
        "a graph replays, and spares other tensors": ours["graph"],
        # cuDNN picks its algorithms by timing them, and they round differently.
        "the convolutions' losses agree": all(
            math.isclose(a, b, rel_tol=1e-2)
            for a, b in zip(ours["convolutions"], stock["convolutions"], strict=True)
        ),
    }
    for name, passed in checks.items():
        print("ok    " if passed else "FAILED", name)
    return all(checks.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50, choices=range(2, 10**6), metavar="N")
    parser.add_argument("--without-cudnn", action="store_true", help="for the stand-in driver")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error(f"PyTorch {torch.__version__} finds no GPU")
    if flags.worker:
        print(json.dumps(work(flags)))
    elif compare():
        print("All checks passed.")
    else:
        sys.exit(1)


if __name__ == "__main__":
    main()
