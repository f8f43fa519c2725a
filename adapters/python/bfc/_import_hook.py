"""Calls a function once a module has been imported, without importing it."""

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def after_import(name: str, action: Callable[[], None]) -> None:
    """Runs `action` before the first import of top-level module `name` returns."""
    if name in sys.modules:
        action()
    else:
        sys.meta_path.insert(0, _Finder(name, action))


class _Finder:
    def __init__(self, name: str, action: Callable[[], None]) -> None:
        self._name = name
        self._action = action
        self._dormant = False

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != self._name or self._dormant:
            return None
        # Finding is not yet importing: libraries look for PyTorch just to see if it is there.
        self._dormant = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._dormant = False
        if spec is not None and spec.loader is not None:
            loader: Any = _Loader(spec, self._imported)
            spec.loader = loader
        return spec

    def _imported(self) -> None:
        self._dormant = True
        self._action()


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec, imported: Callable[[], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._imported = imported

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._imported()
