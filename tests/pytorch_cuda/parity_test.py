"""Each scenario gives on bfc what it gives on PyTorch's own allocator."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import pytest
import torch
from conftest import Shell
from scenarios import SCENARIOS, import_all

import_all()
HERE = Path(__file__).parent
# The slow ones run under the default growth only.
QUICK = [name for name in SCENARIOS if not name.startswith(("trainer", "graph_trees"))]


@pytest.fixture(scope="module")
def probe(tmp_path_factory: pytest.TempPathFactory) -> Path:
    library = tmp_path_factory.mktemp("probe") / "probe.so"
    Shell(library.parent).call(
        *("c++", "-std=c++20", "-shared", "-fPIC", "-x", "c++", HERE / "probe.inc", "-o", library),
        *(f"-isystem{sys.base_prefix}/include", f"-L{torch.__path__[0]}/lib", "-lc10_cuda"),
        f"-isystem{os.environ['BFC_DEPS']}/cuda-12-headers/targets/x86_64-linux/include",
    )
    return library


def results(
    directory: Path, probe: Path, options: str, names: list[str], **variables: str
) -> dict[str, Any]:
    launcher = ["-m", "bfc", "run", "--conf", f"backing=cuda,{options}"] if options else []
    Shell(directory).call(
        *(sys.executable, "-B", *launcher, "-m", "scenarios", *names),
        env={"PYTHONPATH": str(HERE), "BFC_PROBE": str(probe), **variables},
    )
    return {path.stem: json.loads(path.read_text()) for path in directory.glob("*.json")}


@pytest.fixture(scope="module")
def stock(tmp_path_factory: pytest.TempPathFactory, probe: Path) -> dict[str, Any]:
    return results(tmp_path_factory.mktemp("stock"), probe, "", list(SCENARIOS))


@pytest.fixture(scope="module")
def paged(tmp_path_factory: pytest.TempPathFactory, probe: Path) -> dict[str, Any]:
    return results(tmp_path_factory.mktemp("paged"), probe, "growth=paged", list(SCENARIOS))


@pytest.fixture(scope="module")
def regions(tmp_path_factory: pytest.TempPathFactory, probe: Path) -> dict[str, Any]:
    return results(tmp_path_factory.mktemp("regions"), probe, "growth=regions", QUICK)


def expect_the_same(stock: Any, ours: Any) -> None:
    for result in (stock, ours):
        assert "error" not in result, result["error"]
        assert result["violations"] == ""
    assert ours["saw"] == stock["saw"]


@pytest.mark.parametrize("name", SCENARIOS)
def test_paged(stock: dict[str, Any], paged: dict[str, Any], name: str) -> None:
    expect_the_same(stock[name], paged[name])


@pytest.mark.parametrize("name", QUICK)
def test_regions(stock: dict[str, Any], regions: dict[str, Any], name: str) -> None:
    expect_the_same(stock[name], regions[name])


@pytest.mark.parametrize(
    ("checks", "runtime", "names"),
    [("address,undefined", "libasan.so", QUICK), ("thread", "libtsan.so", ["threads_at_once"])],
    ids=["asan", "tsan"],
)
def test_under_a_sanitizer(
    shell: Shell, stock: dict[str, Any], probe: Path, checks: str, runtime: str, names: list[str]
) -> None:
    """Of the glue alone. Unoptimised, it compiles in a third of the time."""
    flags = f"-O0 -g1 -fsanitize={checks} -fno-sanitize=vptr -fno-sanitize-recover=all"
    compiler = shell.write(f'unset LD_PRELOAD; exec c++ "$@" {flags}', "compile.sh")
    library = shell.call("c++", f"-print-file-name={runtime}").stdout.strip()
    checked = results(
        *(shell.directory, probe, "growth=paged", names),
        CXX=f"sh {shell.directory / compiler}",
        XDG_CACHE_HOME=str(shell.directory),
        LD_PRELOAD=f"{library} {os.environ['LD_PRELOAD']}",
        ASAN_OPTIONS="detect_leaks=0:alloc_dealloc_mismatch=0",
        TSAN_OPTIONS="halt_on_error=1:die_after_fork=0:ignore_noninstrumented_modules=1",
    )
    for name in names:
        expect_the_same(stock[name], checked[name])
