"""Trains a model on random data and prints losses, step times and peak memory as JSON.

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

BATCH, WIDTH, VOCABULARY = 16, 512, 8000

# A model, and its loss on a fresh batch.
Workload = tuple[nn.Module, Callable[[], Tensor]]


def encoder() -> nn.Module:
    layer = nn.TransformerEncoderLayer(WIDTH, nhead=8, dim_feedforward=2048, batch_first=True)
    return nn.TransformerEncoder(layer, num_layers=4)


def next_length() -> int:
    return random.randint(96, 256)


def transformer() -> Workload:
    model = encoder()

    def loss() -> Tensor:
        inputs = torch.randn(BATCH, next_length(), WIDTH)
        return mse_loss(model(inputs), inputs)

    return model, loss


def language_model() -> Workload:
    model = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), encoder(), nn.Linear(WIDTH, VOCABULARY))

    def loss() -> Tensor:
        tokens = torch.randint(VOCABULARY, (BATCH, next_length()))
        return cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())

    return model, loss


def resnet50() -> Workload:
    import torchvision

    model = torchvision.models.resnet50()

    def loss() -> Tensor:
        images = torch.randn(BATCH, 3, 224, 224)
        return cross_entropy(model(images), torch.randint(1000, (BATCH,)))

    return model, loss


if __name__ == "__main__":
    workloads = {make.__name__: make for make in (transformer, language_model, resnet50)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=workloads)
    parser.add_argument("--steps", type=int, required=True)
    arguments = parser.parse_args()

    random.seed(0)
    torch.manual_seed(0)
    model, next_loss = workloads[arguments.model]()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    losses, seconds = [], []
    for _ in range(arguments.steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = next_loss()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(json.dumps({"losses": losses, "step_seconds": seconds, "peak_resident_bytes": peak}))
