"""Records each job of jobs.py with the CUDA build of PyTorch, and what it really held."""

import gzip
import multiprocessing
import pickle
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jobs
import torch

HERE = Path(__file__).resolve().parent
FOLDERS = {sysconfig.get_path("stdlib"): "/opt/lib/python3", str(HERE): "/job"}


def bytes_of(tensors: list[Any]) -> int:
    return sum(t.nbytes for t in tensors if torch.is_tensor(t) and t.is_cuda)


def record(job: Callable[[], jobs.Held]) -> str:
    model, optimizer = job()
    snapshot = torch.cuda.memory._snapshot()
    blocks = [block for segment in snapshot["segments"] for block in segment["blocks"]]
    for entry in snapshot["segments"] + blocks + snapshot["device_traces"][0]:
        for frame in entry.get("frames", []):
            for folder, neutral in FOLDERS.items():
                frame["filename"] = frame["filename"].replace(folder, neutral)
    data = gzip.compress(pickle.dumps(snapshot), mtime=0)
    (HERE / f"{job.__name__}.pickle.gz").write_bytes(data)
    weights = list(model.parameters())
    states = optimizer.state.values() if optimizer else []
    kinds = (
        weights,
        [weight.grad for weight in weights],
        [tensor for state in states for tensor in state.values()],
    )
    return ",".join([job.__name__, *(str(bytes_of(kind)) for kind in kinds)])


if __name__ == "__main__":
    import torch._dynamo  # Each job's optimizer would import it again.

    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(record, jobs.JOBS, chunksize=1)
    (HERE / "truth.csv").write_text("\n".join(["job,weights,gradients,optimizer", *rows, ""]))
