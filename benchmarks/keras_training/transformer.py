"""Trains a Keras transformer on random text of varying length, and prints each step as JSON.

An ordinary Keras script: it knows nothing of the allocator under it.
"""

import argparse
import json
import resource
import time
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np

BATCH, WORDS = 16, 2000


def transformer(width: int, depth: int) -> Any:
    layers = keras.layers
    tokens = keras.Input([None], dtype="int32")
    x = layers.Embedding(WORDS, width)(tokens)
    for _ in range(depth):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, width // 4)(x, x))
        inner = layers.Dense(4 * width, activation="relu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(inner))
    model = keras.Model(tokens, layers.Dense(WORDS)(x))
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return model


def batches(longest: int) -> Iterator[tuple[Any, Any]]:
    random = np.random.default_rng(0)
    while True:
        length = random.integers(longest // 3, longest, endpoint=True)
        text = random.integers(WORDS, size=(BATCH, length + 1), dtype=np.int32)
        yield text[:, :-1], text[:, 1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--depth", type=int, default=2)
    parser.add_argument("--longest", type=int, default=256)
    parser.add_argument("--paced", action="store_true", help="wait for a line before each step")
    flags = parser.parse_args()
    start = 0.0

    def begin(step: int, logs: Any) -> None:
        nonlocal start
        if flags.paced:
            input()
        start = time.perf_counter()

    def end(step: int, logs: Any) -> None:
        loss, seconds = float(logs["loss"]), time.perf_counter() - start
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        print(json.dumps({"loss": loss, "seconds": seconds, "peak": peak}), flush=True)

    keras.utils.set_random_seed(0)
    model = transformer(flags.width, flags.depth)
    report = keras.callbacks.LambdaCallback(on_train_batch_begin=begin, on_train_batch_end=end)
    print("ready", flush=True)
    model.fit(batches(flags.longest), steps_per_epoch=flags.steps, callbacks=[report], verbose=0)


if __name__ == "__main__":
    main()
