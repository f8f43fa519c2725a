"""The glue against several releases of PyTorch, and wherever CUDA's headers are."""

import os
import re
import sys
from pathlib import Path

import bfc
import pytest
import torch
from bfc import _cuda_headers, _torch_build
from conftest import Shell

PACKAGE = Path(bfc.__path__[0])
DEPS = Path(os.environ["BFC_DEPS"])
NVIDIA = DEPS / "cuda-12-headers/targets/x86_64-linux/include"
CHECK = ("c++", "-std=c++20", "-fsyntax-only", f"-I{PACKAGE}/include")


@pytest.mark.parametrize("release", ["2.8", "2.14"])
@pytest.mark.parametrize("cuda", [NVIDIA, _cuda_headers.OWN_DECLARATIONS], ids=["nvidia", "own"])
def test_the_glue_compiles(shell: Shell, release: str, cuda: Path) -> None:
    shell.call(
        *(*CHECK, f"-isystem{DEPS}/libtorch-{release}/include", f"-isystem{cuda}"),
        *("-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE", PACKAGE / "torch_cuda_glue.cc"),
    )


def test_it_runs_with_none_of_nvidias_headers(shell: Shell) -> None:
    script = """
        import bfc, torch
        from bfc import _cuda_headers
        _cuda_headers._installations = list
        bfc.torch.install(bfc.Allocator("backing=cuda"), names=False)
        kept = torch.ones(128, device="cuda").to("cuda:1")
        print(torch.cuda.memory_allocated(1))
    """
    assert shell.python(script, env={"XDG_CACHE_HOME": str(shell.directory)}).stdout == "512\n"


def test_our_declarations_are_nvidias(shell: Shell) -> None:
    ours = (_cuda_headers.OWN_DECLARATIONS / "cuda_runtime_api.h").read_text()
    values = re.findall(r"(cuda\w+)(?: = | )(\d\w*)", ours)
    functions = ours.partition('extern "C" {')[2].partition("}")[0]
    assert len(values) >= 11 and functions.count(";") >= 20
    source = f"""
        #include <cuda_runtime_api.h>
        extern "C" {{ {functions} }}
        {"".join(f"static_assert({name} == {value});" for name, value in values)}
        static_assert(sizeof(cudaIpcMemHandle_t) == 64);
    """
    shell.call(*CHECK, f"-isystem{NVIDIA}", shell.write(source, "same.cc"))


@pytest.mark.parametrize(
    "layout",
    [
        {"cuda_runtime": ["cuda.h", "cuda_runtime_api.h"], "cuda_nvcc": ["crt/host_defines.h"]},
        {"cu13": ["cuda.h", "cuda_runtime_api.h", "crt/host_defines.h"]},
    ],
)
def test_pips_headers_are_found(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, layout: dict[str, list[str]]
) -> None:
    for package, names in {**layout, "cublas": ["cublas.h"]}.items():
        for name in names:
            header = tmp_path / "nvidia" / package / "include" / name
            header.parent.mkdir(parents=True, exist_ok=True)
            header.touch()
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    assert _cuda_headers.directories() == [tmp_path / "nvidia" / p / "include" for p in layout]


def test_a_toolkit_is_found(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("CUDA_HOME", str(DEPS / "cuda-12-headers"))
    assert _cuda_headers.directories() == [NVIDIA]


def test_a_failed_build_names_the_packages_that_are_missing(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(_cuda_headers, "_installations", list)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("CXX", "false")
    with pytest.raises(bfc.Error, match="pip install nvidia-cuda-runtime-cu12.*conda install"):
        _torch_build.load_cuda_glue(torch)
