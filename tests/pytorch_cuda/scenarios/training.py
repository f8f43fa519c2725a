"""Whole jobs."""

import os
import random
from typing import Any

import torch

from scenarios import driver, scenario


@scenario
def a_repeated_step_makes_the_same_driver_calls() -> Any:
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    calls = []
    for _ in range(6):
        before = driver.stand_in_calls(b"")
        model(torch.randn(8, 128, 256, device="cuda")).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        calls.append(driver.stand_in_calls(b"") - before)
    return [calls[-2:], torch.cuda.memory_stats()["requested_bytes.all.peak"]]


@scenario
def trainer_with_memory_metrics_and_automatic_batch_size() -> Any:
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=3 << 16, hidden_size=64, intermediate_size=128, num_hidden_layers=1,
        num_attention_heads=2, use_cache=False,
    )  # fmt: skip
    tokens = [random.randrange(100) for _ in range(2048)]
    arguments = transformers.TrainingArguments(
        "trainer", per_device_train_batch_size=3, auto_find_batch_size=True, max_steps=2,
        skip_memory_metrics=False, report_to=[], save_strategy="no", disable_tqdm=True,
    )  # fmt: skip
    trainer = transformers.Trainer(
        transformers.LlamaForCausalLM(config),
        arguments,
        train_dataset=[{"input_ids": tokens, "labels": tokens}] * 16,
    )
    metrics = trainer.train().metrics
    assert metrics["train_mem_gpu_peaked_delta"] > 0 and torch.cuda.memory_stats()["num_ooms"] > 0
    return [trainer.state.train_batch_size, trainer.state.global_step, sorted(metrics)]
