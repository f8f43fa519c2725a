"""Trains a model on random data and prints each step's loss, time and peak memory as JSON.

An ordinary PyTorch script: it knows nothing of the allocator under it.
"""

import argparse
import json
import random
import resource
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

BATCH, WIDTH = 16, 512

# A model, and its loss on a fresh batch.
Workload = tuple[nn.Module, Callable[[], Tensor]]


def transformer() -> Workload:
    layer = nn.TransformerEncoderLayer(WIDTH, nhead=8, dim_feedforward=2048, batch_first=True)
    model = nn.TransformerEncoder(layer, num_layers=4)

    def loss() -> Tensor:
        inputs = torch.randn(BATCH, random.randint(96, 256), WIDTH)
        return mse_loss(model(inputs), inputs)

    return model, loss


def resnet50() -> Workload:
    import torchvision

    model = torchvision.models.resnet50()

    def loss() -> Tensor:
        images = torch.randn(BATCH, 3, 224, 224)
        return cross_entropy(model(images), torch.randint(1000, (BATCH,)))

    return model, loss


if __name__ == "__main__":
    workloads = {make.__name__: make for make in (transformer, resnet50)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=workloads)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--paced", action="store_true", help="wait for a line before each step")
    arguments = parser.parse_args()

    random.seed(0)
    torch.manual_seed(0)
    model, next_loss = workloads[arguments.model]()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    print("ready", flush=True)
    for _ in range(arguments.steps):
        if arguments.paced:
            input()
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = next_loss()
        loss.backward()
        optimizer.step()
        seconds = time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        print(json.dumps({"loss": loss.item(), "seconds": seconds, "peak": peak}), flush=True)
