"""Small jobs whose memory is known, for make_snapshots.py. Each returns its model and optimizer."""

import collections
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

Held = tuple[nn.Module, Any]
KEPT: list[object] = []


def record(stacks: str = "python", **options: int) -> None:
    torch.cuda.memory._record_memory_history(stacks=stacks, **options)


def encoder(layers: int = 2) -> nn.Module:
    layer = nn.TransformerEncoderLayer(512, 8, 1536, batch_first=True)
    return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False).cuda()


def loss_of(model: nn.Module, batch: int = 12) -> torch.Tensor:
    return model(torch.randn(batch, 200, 512, device="cuda")).square().mean()


def train(
    model: nn.Module,
    optimizer: Any,
    steps: int = 2,
    loss_of: Callable[[nn.Module], torch.Tensor] = loss_of,
    **zero_grad: bool,
) -> Held:
    """Ends after a backward pass, when every kind of tensor is there."""
    for _ in range(steps):
        loss_of(model).backward()
        optimizer.step()
        optimizer.zero_grad(**zero_grad)
    loss_of(model).backward()
    return model, optimizer


def sgd_convolutions() -> Held:
    record()
    torch.backends.cudnn.enabled = False
    layers = [nn.Conv2d(256, 256, 3, padding=1), nn.ReLU(), nn.Conv2d(256, 512, 3)]
    model = nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    return train(model, optimizer, loss_of=lambda m: m(torch.randn(4, 256, 30, 30).cuda()).sum())


def fused_adam_autocast() -> Held:
    record("all")
    model = encoder()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    return train(model, optimizer, loss_of=torch.autocast("cuda", torch.bfloat16)(loss_of))


def tied_embedding() -> Held:
    record("all")
    model = nn.Sequential(nn.Embedding(4000, 512), nn.Linear(512, 4000, bias=False)).cuda()
    model[1].weight = model[0].weight
    tokens = torch.zeros(12, 200, dtype=torch.long, device="cuda")
    return train(model, torch.optim.Adam(model.parameters()), loss_of=lambda m: m(tokens).sum())


def adafactor_checkpointed() -> Held:
    record()
    model = encoder()

    def recomputing(model: nn.Module) -> torch.Tensor:
        x = torch.randn(12, 200, 512, device="cuda")
        for layer in model.layers:
            x = checkpoint(layer, x, use_reentrant=False)
        return x.square().mean()

    return train(model, torch.optim.Adafactor(model.parameters()), loss_of=recomputing)


def rmsprop_gradients_kept() -> Held:
    record()
    model = encoder()
    return train(model, torch.optim.RMSprop(model.parameters()), steps=4, set_to_none=False)


def frozen_layers_and_data() -> Held:
    record()
    model = encoder(3)
    model.layers[:2].requires_grad_(False)
    model.data = torch.randn(100, 200, 512).cuda()
    optimizer = torch.optim.Adam(model.layers[2].parameters(), amsgrad=True)
    return train(model, optimizer, loss_of=lambda m: m(m.data[:12]).square().mean())


def recorded_after_warming_up() -> Held:
    model = encoder()
    optimizer = torch.optim.Adam(model.parameters())
    train(model, optimizer, steps=1)
    optimizer.zero_grad()
    record()
    return train(model, optimizer)


def oldest_entries_dropped() -> Held:
    record(max_entries=900)
    model = encoder()
    return train(model, torch.optim.Adam(model.parameters()), steps=6)


class Scale(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(512, 2048, device="cuda"))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x @ self.weight).tanh()


class Momentum(torch.optim.Optimizer):  # type: ignore[misc]
    """Replaces its tensors, and the weights, where others update them in place."""

    def step(self) -> None:
        for weight in self.param_groups[0]["params"]:
            state = self.state[weight]
            state["m"] = 0.9 * state.get("m", 0) + weight.grad
            weight.data = weight.data - 0.1 * state["m"]


def own_module_and_optimizer() -> Held:
    record()
    model = Scale()
    return train(model, Momentum(model.parameters(), {}), steps=3)


@contextlib.contextmanager
def until_out_of_memory(mebibytes: int) -> Iterator[None]:
    card = torch.cuda.get_device_properties(0).total_memory
    ballast = torch.empty(card - (mebibytes << 20), dtype=torch.uint8, device="cuda")
    record()
    try:
        yield
    except torch.OutOfMemoryError as error:
        KEPT.extend([ballast, error])
    else:
        raise AssertionError("the job was meant to run out of memory")


def dies_in_first_forward_pass() -> Held:
    with until_out_of_memory(1000):
        model = encoder(16)
        loss_of(model)
    return model, None


def dies_in_first_optimizer_step() -> Held:
    with until_out_of_memory(480):
        model = nn.Sequential(*(nn.Linear(2048, 2048) for _ in range(6))).cuda()
        optimizer = torch.optim.Adam(model.parameters())
        train(model, optimizer, loss_of=lambda m: m(torch.randn(8, 2048).cuda()).sum())
    return model, optimizer


def dies_in_backward_pass() -> Held:
    with until_out_of_memory(200):
        model = nn.Sequential(*(nn.Linear(2048, 2048) for _ in range(8))).cuda()
        model(torch.randn(8, 2048).cuda()).sum().backward()
    return model, None


def leaks_in_evaluation_after_training() -> Held:
    record()
    model = encoder(1)
    _, optimizer = train(model, torch.optim.Adam(model.parameters()), steps=4)
    model.kept = []
    with torch.no_grad():
        for _ in range(12):
            model.kept.append(model(torch.randn(12, 200, 512).cuda()))
    return model, optimizer


def leaks_with_one_input() -> Held:
    record()
    model = nn.Sequential(nn.Linear(512, 2048), nn.ReLU(), nn.Linear(2048, 512)).cuda()
    x = torch.randn(12, 200, 512).cuda()
    with torch.no_grad():
        model.kept = [model(x) for _ in range(12)]
    return model, None


def cache_levels_off() -> Held:
    record()
    model = encoder(1).eval()
    model.kept = collections.deque(maxlen=10)
    with torch.no_grad():
        for _ in range(16):
            model.kept.append(model(torch.randn(12, 200, 512).cuda()))
    return model, None


JOBS = [
    sgd_convolutions,
    fused_adam_autocast,
    tied_embedding,
    adafactor_checkpointed,
    rmsprop_gradients_kept,
    frozen_layers_and_data,
    recorded_after_warming_up,
    oldest_entries_dropped,
    own_module_and_optimizer,
    dies_in_first_forward_pass,
    dies_in_first_optimizer_step,
    dies_in_backward_pass,
    leaks_in_evaluation_after_training,
    leaks_with_one_input,
    cache_levels_off,
]
