"""What watching costs: times a Llama's training step in and out of `bfc.watch()`, by turns."""

import resource
import statistics
import time

import bfc
import torch
from transformers import LlamaConfig, LlamaForCausalLM

EVENTS = 200_000
config = LlamaConfig(
    hidden_size=512, intermediate_size=1024, num_hidden_layers=16, num_attention_heads=8
)
with torch.device("cuda"):
    model = LlamaForCausalLM(config)
optimizer = torch.optim.AdamW(model.parameters())
tokens = torch.randint(0, 1000, (2, 128), device="cuda")


def step() -> float:
    start = time.perf_counter()
    model(input_ids=tokens, labels=tokens).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return time.perf_counter() - start


def resident_mib() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


step()
before = torch.cuda.memory_stats()["allocation.all.allocated"]
step()
allocations = torch.cuda.memory_stats()["allocation.all.allocated"] - before

start = resident_mib()
with bfc.watch(events=EVENTS):
    for _ in range(2):
        for _ in range(EVENTS // (3 * allocations) + 1):
            step()
        print(f"resident memory: +{resident_mib() - start:.0f} MiB")
    began = time.perf_counter()
print(f"a snapshot: {time.perf_counter() - began:.1f} s, +{resident_mib() - start:.0f} MiB")

plain, watched = [], []
for _ in range(30):
    plain += [step(), step()]
    with bfc.watch():
        step()  # Python adapts its code anew.
        watched += [step(), step()]
    step()
off, on = (statistics.median(times) * 1000 for times in (plain, watched))
print(f"{allocations} allocations a step: {off:.1f} ms, and {on:.1f} ms when watched")
