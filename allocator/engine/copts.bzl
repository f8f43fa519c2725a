"""Compiler flags for the files that inline fast_path.h."""

# One more register, and scalar stores that later loads can be served from.
FAST_PATH_COPTS = [
    "-fomit-frame-pointer",
    "-fno-stack-protector",
    "-fno-tree-slp-vectorize",
]
