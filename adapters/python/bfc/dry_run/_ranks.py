"""Lets one process play rank 0 of a job, whose other ranks are taken to be like it."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any


def play_rank_zero(ranks: int) -> None:
    distributed = importlib.import_module("torch.distributed")
    if not distributed.is_available():
        return
    groups = distributed.distributed_c10d
    new_group = groups._new_process_group_helper

    def rendezvous(url: str, rank: int = -1, size: int = -1, **_: Any) -> Iterator[Any]:
        yield distributed.HashStore(), 0, size if size > 0 else ranks

    @functools.wraps(new_group)
    def new_group_without_gloo(
        size: int, rank: int, members: Any, backend: str, *rest: Any, **options: Any
    ) -> Any:
        # Gloo would wait for its peers on the network.
        if "gloo" in backend:
            importlib.import_module("torch.testing._internal.distributed.fake_pg")
            backend = backend.replace("gloo", "fake")
        return new_group(size, rank, members, backend, *rest, **options)

    # These send a pickle through the device, which would give back nonsense.
    def all_gather_object(object_list: list[Any], obj: Any, *_: Any, **__: Any) -> None:
        object_list[:] = [obj] * len(object_list)

    def gather_object(obj: Any, object_gather_list: Any = None, *_: Any, **__: Any) -> None:
        all_gather_object(object_gather_list or [], obj)

    groups.rendezvous = rendezvous
    groups._new_process_group_helper = new_group_without_gloo
    for function in all_gather_object, gather_object:
        setattr(groups, function.__name__, function)
        setattr(distributed, function.__name__, function)
