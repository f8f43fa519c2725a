"""Compiling the PyTorch adapter on first use."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from bfc import Error, _torch_build
from conftest import Shell


@pytest.fixture
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "bfc"


def test_ranks_that_start_together_compile_once(shell: Shell, cache: Path) -> None:
    assert not list(cache.glob("*.so"))
    script = shell.write("""
        import bfc, torch
        allocator = bfc.Allocator()
        bfc.torch.install(allocator)
        assert torch.ones(4).sum() == 4 and allocator.stats()["allocations"] > 0
    """)
    command = [sys.executable, str(shell.directory / script)]
    ranks = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    messages = "".join(rank.communicate(timeout=300)[1] for rank in ranks)
    assert [rank.returncode for rank in ranks] == [0, 0], messages
    assert messages.count("compiling") == 1
    assert shell.call(*command, env={"CXX": "no-such-compiler"}).stderr == ""


def test_no_compiler_stops_a_run_with_advice(shell: Shell, cache: Path) -> None:
    script = shell.write("""
        try:
            import torch
        except Exception:
            print("went on without PyTorch")
    """)
    result = shell.run(script, status=2, env={"CXX": "no-such-compiler"})
    assert "'no-such-compiler' was not found" in result.stderr and "g++" in result.stderr
    assert "Traceback" not in result.stderr and not result.stdout


def test_a_failed_build_shows_the_compilers_words_and_caches_nothing(
    cache: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("CXX", "c++ --no-such-flag")
    with pytest.raises(Error, match=r"(?s)did not compile.*error.*no-such-flag"):
        _torch_build.load_glue(torch)
    assert [path.suffix for path in cache.iterdir()] == [".lock"]


def test_an_unusable_cache_is_named(cache: Path) -> None:
    cache.parent.write_text("a file, where a directory should be")
    with pytest.raises(Error, match="XDG_CACHE_HOME"):
        _torch_build.load_glue(torch)
