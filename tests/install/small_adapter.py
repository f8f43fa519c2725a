"""Builds and loads an adapter that needs no framework, as under a distribution's Python."""

import sys
from pathlib import Path

from bfc import _glue_build

sys.base_prefix = "/usr"
source = Path("small.cc")
source.write_text("""
    #include <cstdlib>
    extern "C" [[gnu::visibility("default")]] int answer() { return std::atoi("42"); }
""")
recipe = _glue_build.Recipe(framework="Small", version="1", source=source, flags=[], build_id=b"")
assert _glue_build.load(recipe).answer() == 42
