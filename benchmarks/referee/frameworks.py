"""The section that calls as a framework does, and so times its own allocator and bfc's adapter."""

from collections.abc import Iterator
from dataclasses import replace

from . import measure
from .contestants import CUDA_HEADERS, DEPS, GLUE, PYTORCH, Contestant, Recipe, build
from .race import Race
from .report import MEAN, Rows, Table, with_mean

STOCK = "stock"
CUDA, TURNS = "PyTorch's CUDA allocate", "PyTorch's CUDA allocate, two threads in turn"
CPU, NUMPY = "PyTorch's CPU allocate", "NumPy's handler"
# Live bytes. The host's memory is real, though few of its pages are touched.
_FITS_THE_HOST = 1 << 30

_IN_PYTORCH = Recipe("framework.cc", install="pytorch-cuda", preload="libstdc++.so.6")
_PREFIX = DEPS / _IN_PYTORCH.install
ON_CUDA = replace(_IN_PYTORCH, flags=[CUDA_HEADERS, "-DFRAMEWORK_CUDA"], link="c10_cuda c10")
_ON_CPU = replace(_IN_PYTORCH, flags=["-DFRAMEWORK_CPU"], link="c10")
_IN_NUMPY = replace(
    _IN_PYTORCH,
    settings={"PYTHONHOME": str(_PREFIX), "BFC_RACE_PYTHON": str(_PREFIX / "lib/libpython3.so")},
)


def entrants(race: Race, name: str, caller: Recipe, glue: Recipe | None) -> list[Contestant]:
    """The checkout's glue fits only the checkout's library, so no other build takes part."""
    stock = replace(build(name, caller), name=STOCK)
    libraries = [race.builds[0].library, *([build(f"{name}-glue", glue).library] if glue else [])]
    ours = stock.environment | {"BFC_RACE_LIBRARIES": ":".join(map(str, libraries))}
    return [replace(stock, name=race.builds[0].name, environment=ours), stock]


def calls(race: Race) -> Iterator[Table]:
    if not any(contestant.name == PYTORCH for contestant in race.everyone):
        return
    cuda_glue = replace(ON_CUDA, source=str(GLUE / "torch_cuda_glue.cc"))
    cpu_glue = replace(_ON_CPU, source=str(GLUE / "torch_glue.cc"), link="torch_cpu c10")
    on_cuda = [each.on_device() for each in entrants(race, "cuda", ON_CUDA, cuda_glue)]
    on_host = race.traces_up_to(_FITS_THE_HOST)
    means: Rows = {}
    for title, contestants, traces, threads in (
        (CUDA, on_cuda, race.traces, 1),
        (TURNS, on_cuda, race.traces, 2),
        (CPU, entrants(race, "cpu", _ON_CPU, cpu_glue), on_host, 1),
        (NUMPY, entrants(race, "numpy", _IN_NUMPY, None), on_host, 1),
    ):
        nanos: Rows = {}
        for trace in traces:
            command = "turns" if threads == 2 else "round"
            workload = replace(trace, threads=threads, command=command, with_tail=False)
            (timing,) = measure.time_together([workload], contestants, race.rounds)
            nanos[trace.title] = timing.median_ns
        if nanos:
            yield Table(f"Nanoseconds per operation through {title}:", with_mean(nanos))
            means[title] = list(with_mean(nanos).values())[-1]
    rows = {
        title: row | {"speed over stock": row[STOCK] / row[race.builds[0].name]}
        for title, row in means.items()
    }
    caption = f"Nanoseconds per operation, as a {MEAN}; on the host, of the traces up to 1 GiB:"
    yield Table(caption, rows, key="frameworks", in_docs=True)
