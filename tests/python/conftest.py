"""The tests use the installed wheel, as a user would. tests/python/run sets that up."""

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pytest

Result = subprocess.CompletedProcess[str]


class Shell:
    """Runs programs in an empty directory. An installed allocator lasts as long as its process."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def call(self, *command: str | Path, status: int = 0, env: Mapping[str, str] = {}) -> Result:
        result = subprocess.run(
            command,
            cwd=self.directory,
            env={**os.environ, **env},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def write(self, source: str, name: str = "script.py") -> str:
        (self.directory / name).write_text(textwrap.dedent(source))
        return name

    def python(self, source: str, **options: Any) -> Result:
        return self.call(sys.executable, self.write(source), **options)

    def run(self, *arguments: str | Path, **options: Any) -> Result:
        return self.call(sys.executable, "-m", "bfc", "run", *arguments, **options)

    def bfc(self, *arguments: str | Path) -> Any:
        return json.loads(
            self.call(Path(sys.executable).parent / "bfc", *arguments, "--json").stdout
        )


@pytest.fixture
def shell(tmp_path: Path) -> Shell:
    return Shell(tmp_path)


def pytest_unconfigure(config: pytest.Config) -> None:
    """Ends the output with the line that .ci/run reads."""
    outcomes = config.pluginmanager.getplugin("terminalreporter").stats
    passed, failed, errors = (len(outcomes.get(key, [])) for key in ("passed", "failed", "error"))
    print(f"{passed} passed, {failed + errors} failed")
