"""Reads the name of a job and a card's size from each line, and answers with a line of JSON.

Each job is forked, so that it starts CUDA afresh while PyTorch is imported only once.
"""

import ctypes
import json
import os
import random
import sys
import time
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def fine_tune() -> Any:
    """The driver's priced seconds in 20 steps of a 1B Llama, or None if they do not finish."""
    config = LlamaConfig(
        vocab_size=128256,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
        use_cache=False,
    )
    lengths = random.Random(0)
    try:
        torch.set_default_dtype(torch.bfloat16)
        with torch.device("cuda"):
            model = LlamaForCausalLM(config)
        torch.set_default_dtype(torch.float32)
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
        for _ in range(20):
            tokens = torch.randint(0, 1000, (4, lengths.randint(256, 2048)), device="cuda")
            output = model(input_ids=tokens, labels=tokens)
            output.loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            del output
    except torch.OutOfMemoryError:
        return None
    nanoseconds = ctypes.CDLL(None).stand_in_driver_nanoseconds
    nanoseconds.restype = ctypes.c_uint64
    return nanoseconds() / 1e9


def repeat_step() -> Any:
    """The host's time for each step of a transformer, and the last step's driver calls."""
    count_calls = ctypes.CDLL(None).stand_in_calls
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 12, enable_nested_tensor=False).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    seconds = []
    for _ in range(25):
        calls, start = count_calls(b""), time.process_time()
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(torch.randn(16, 512, 1024, device="cuda")).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.process_time() - start)
    return {"seconds": seconds[5:], "calls": count_calls(b"") - calls}


for line in sys.stdin:
    name, os.environ["STAND_IN_BYTES"] = line.split()
    if os.fork() == 0:
        print(json.dumps({"fine_tune": fine_tune, "repeat_step": repeat_step}[name]()), flush=True)
        os._exit(0)
    if os.wait()[1] != 0:
        os._exit(1)
os._exit(0)
