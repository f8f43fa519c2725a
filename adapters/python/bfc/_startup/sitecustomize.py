"""Every Python 3 below `bfc run` starts with this, whether or not it has bfc installed.

It loads nothing until a library that bfc serves is looked for.
"""

import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


class _Finder:
    flags = os.environ.get("BFC_RUN")
    libraries = os.environ.get("BFC_RUN_IMPORTS", "").split()

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in self.libraries or not self.flags:
            return None
        flags, self.flags = self.flags, None
        from importlib import import_module, util

        if "bfc" not in sys.modules:
            source = os.path.join(os.path.dirname(_HERE), "__init__.py")
            spec = util.spec_from_file_location("bfc", source)
            assert spec and spec.loader
            spec.loader.exec_module(sys.modules.setdefault("bfc", util.module_from_spec(spec)))
        import_module("bfc._process").inherit(flags)
        return util.find_spec(name)


sys.path[:] = [folder for folder in sys.path if not folder.endswith("/bfc/_startup")]
if sys.version_info >= (3, 10):  # noqa: UP036
    sys.meta_path.insert(0, _Finder())  # type: ignore[arg-type]

# The user's own, which this one hides. If there is none, Python ignores the error.
del sys.modules["sitecustomize"]
__import__("sitecustomize")
