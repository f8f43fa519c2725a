"""Who races: installs and builds each allocator as a library with bfc's C ABI."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPS = Path(os.environ.get("BFC_DEPS") or Path.home() / ".cache/bfc-deps")
BFC = "bfc"
BASELINE = "tensorflow"
PYTORCH = "pytorch"
GLUE = ROOT / "adapters/python/glue"
CUDA_HEADERS = "-isystem{prefix}/../cuda-12-headers/targets/x86_64-linux/include"

# The shell commands that make each folder of DEPS.
_INSTALLS = {
    "tensorflow": "source tests/python/tensorflow.sh",
    "pytorch-cuda": "source tests/pytorch_cuda/pytorch.sh",
    "race-peers": "conda_env race-peers mimalloc=3.4.1 jemalloc=5.3.0 gperftools=2.18.1"
    " vulkan-memory-allocator=3.3.0 vulkan-headers=1.3.231.1 tsl_robin_map=1.4.0",
    "valgrind": "conda_env valgrind valgrind=3.27.1",
}


@dataclass(frozen=True)
class Contestant:
    name: str
    library: Path
    environment: dict[str, str] = field(default_factory=dict)
    is_malloc: bool = False  # Hands out real memory, and has no dump.
    is_bfc: bool = False
    needs_device: bool = False

    @staticmethod
    def of_library(name: str, library: Path) -> "Contestant":
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
        return Contestant(name, library, is_bfc="bfc_version" in symbols.split())

    def on_device(self) -> "Contestant":
        """With a GPU of 1 TiB that has no memory behind it, and whose calls cost nothing."""
        driver = ROOT / "bazel-bin/benchmarks/libcuda.so.1"
        preload = f"{driver} {self.environment.get('LD_PRELOAD', '')}"
        return replace(self, environment=self.environment | {"LD_PRELOAD": preload})

    def with_huge_pages(self) -> "Contestant":
        """TensorFlow's records for a large trace take gigabytes, which are slow to fault in."""
        tunables = {} if self.is_malloc else {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        return replace(self, environment=self.environment | tunables)


@dataclass(frozen=True)
class Recipe:
    source: str
    install: str = "race-peers"
    flags: Sequence[str] = ()
    link: str | None = None
    preload: str | None = None
    settings: dict[str, str] = field(default_factory=dict)

    def compile_flags(self) -> list[str]:
        """Installs the peer too, since the flags name its headers."""
        prefix = install(self.install)
        return [
            *("-std=c++20", "-O2", "-DNDEBUG", "-fPIC", "-fvisibility=hidden", "-fno-plt"),
            f"-I{ROOT}/adapters/c",
            *(flag.format(prefix=prefix) for flag in self.flags),
            f"-isystem{prefix}/include",
        ]


# Each malloc is told to keep freed memory, as a tensor allocator does. By default they
# return large blocks to the system, and would be timed on its calls.
PEERS = {
    BASELINE: Recipe(
        "tensorflow.cc",
        install="tensorflow",
        flags=["-isystem{prefix}/lib/python3.12/site-packages/tensorflow/include"],
        link="tensorflow_framework protobuf",
        preload="libstdc++.so.6",
        settings={"TF_CPP_MIN_LOG_LEVEL": "1"},
    ),
    PYTORCH: Recipe(
        "pytorch.cc",
        install="pytorch-cuda",
        flags=[CUDA_HEADERS],
        link="c10_cuda c10",
        preload="libstdc++.so.6",
    ),
    "vma": Recipe("vma.cc"),
    "tcmalloc": Recipe(
        "malloc.cc",
        flags=["-DPEER_TCMALLOC"],
        preload="libtcmalloc_minimal.so",
        settings={"TCMALLOC_RELEASE_RATE": "0", "TCMALLOC_LARGE_ALLOC_REPORT_THRESHOLD": "0"},
    ),
    "mimalloc": Recipe(
        "malloc.cc",
        flags=["-DPEER_MIMALLOC"],
        preload="libmimalloc.so",
        # With huge pages, it would zero 2 MiB for every buffer that nobody touches.
        settings={"MIMALLOC_PURGE_DELAY": "-1", "MIMALLOC_ALLOW_THP": "0"},
    ),
    "jemalloc": Recipe(
        "malloc.cc",
        flags=["-DPEER_JEMALLOC"],
        preload="libjemalloc.so",
        settings={"MALLOC_CONF": "dirty_decay_ms:-1,muzzy_decay_ms:-1,oversize_threshold:0"},
    ),
    "glibc": Recipe(
        "malloc.cc",
        settings={
            "GLIBC_TUNABLES": f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 50}"
        },
    ),
}


def install(name: str) -> Path:
    script = f"set -e; source tools/deps.sh; {_INSTALLS[name]}"
    subprocess.run(["bash", "-c", script], cwd=ROOT, check=True)
    return DEPS / name


def build_peer(name: str) -> Contestant:
    return build(name, PEERS[name])


def build(name: str, recipe: Recipe) -> Contestant:
    flags = recipe.compile_flags()
    libraries = DEPS / recipe.install / "lib"
    source = ROOT / "benchmarks/peers" / recipe.source
    inputs = (
        repr(recipe)
        + (DEPS / f"{recipe.install}.installed").read_text()
        + "".join(path.read_text() for path in [source, *sorted(source.parent.rglob("*.h"))])
        + (ROOT / "adapters/c/bfc/bfc.h").read_text()
    )
    library = DEPS / "race" / f"{name}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}.so"
    if not library.exists():
        print(f"race: building {name}", file=sys.stderr)
        if recipe.link:
            flags += [f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
            flags += [f"-l{part}" for part in recipe.link.split()]
        library.parent.mkdir(exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        subprocess.run(["g++", "-shared", source, *flags, "-o", partial], check=True)
        partial.rename(library)
    preload = {"LD_PRELOAD": str(libraries / recipe.preload)} if recipe.preload else {}
    return Contestant(
        name,
        library,
        recipe.settings | preload,
        is_malloc=recipe.source == "malloc.cc",
        needs_device=name == PYTORCH,
    )


def build_with_bazel(with_bfc: bool) -> None:
    targets = ["//benchmarks:race_worker", "//benchmarks:libcuda.so.1"]
    targets += ["//:libbfc.so"] if with_bfc else []
    quiet = ["--noshow_progress", "--show_result=0", "--ui_event_filters=-info"]
    subprocess.run([ROOT / "bazelw", "build", *quiet, *targets], cwd=ROOT, check=True)
