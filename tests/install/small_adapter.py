"""Builds and loads an adapter that needs no framework, with headers from /usr and from conda."""

import sys
from pathlib import Path

from bfc import _glue_build

for folder in ("conda-meta", "include"):
    Path("conda", folder).mkdir(parents=True, exist_ok=True)
Path("conda/include/small.h").write_text('#define ANSWER "42"')
sys.path.append("conda/lib/python3.11/site-packages")

source = Path("small.cc")
source.write_text("""
    #include <cstdlib>
    #include <small.h>
    extern "C" [[gnu::visibility("default")]] int answer() { return std::atoi(ANSWER); }
""")
flags = _glue_build.include_flags(Path("/usr/include"))
recipe = _glue_build.Recipe("Small", "1", source, flags, build_id=b"")
assert _glue_build.load(recipe).answer() == 42
