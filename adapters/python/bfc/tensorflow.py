"""Puts TensorFlow's CPU tensors in an allocator."""

import contextlib
import ctypes
import functools
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bfc import _native
from bfc._allocator import Allocator
from bfc._native import PACKAGE, Error

__all__ = ["install"]

_CPU_ONLY = "TensorFlow lets only its CPU allocator be replaced, which takes backing=host"

# With this, TensorFlow would pass over every registered allocator for a pool of its own.
_OWN_POOL = "TF_CPU_ALLOCATOR_USE_BFC"


def install(allocator: Allocator) -> None:
    """Backs the tensors that TensorFlow makes on the CPU from now on.

    The first call must come before TensorFlow's first tensor, or it raises bfc.Error. The
    allocator then lasts as long as the process. Running out of memory prints bfc's explanation
    and raises tf.errors.ResourceExhaustedError. The first call for a given TensorFlow needs a
    C++ compiler.
    """
    if not _native.is_host_accessible(allocator._handle):
        raise ValueError(_CPU_ONLY)
    glue = _glue()
    # TensorFlow frees tensors even after Python has torn down its modules.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(allocator))
    with _hidden(_OWN_POOL) as own_pool:
        in_charge = glue.bfc_glue_back_tensorflow(ctypes.c_void_p(allocator._handle))
    if not in_charge:
        raise Error(
            "TensorFlow has chosen its allocator, and it can no longer be changed: call "
            "bfc.tensorflow.install before anything makes a tensor, a variable or a model, "
            "or use bfc run --tensorflow"
        )
    _count_steps()
    if own_pool.lower() in ("1", "true"):
        print(f"bfc: {_OWN_POOL} is ignored: bfc backs TensorFlow's tensors", file=sys.stderr)


@contextlib.contextmanager
def _hidden(variable: str) -> Iterator[str]:
    """Yields the variable's value. Child processes still get it afterwards."""
    value = os.environ.pop(variable, None)
    try:
        yield value or ""
    finally:
        if value is not None:
            os.environ[variable] = value


@functools.cache
def _count_steps() -> None:
    """A step ends with each call of a tf.function from Python, such as one batch of Keras's fit.

    All such calls pass through one method, and neither tracing nor tf.data's workers do.
    """
    context = importlib.import_module("tensorflow.python.eager.context").Context
    call, end_step = context.call_function, _glue().bfc_glue_end_step

    @functools.wraps(call)
    def call_function(self: Any, name: str | bytes, *arguments: Any, **options: Any) -> Any:
        try:
            return call(self, name, *arguments, **options)
        finally:
            # A function that makes variables runs this one first, within its own first call.
            if not os.fsdecode(name).startswith("__inference_initialize_variables_"):
                end_step()

    context.call_function = call_function


@functools.cache
def _glue() -> ctypes.CDLL:
    from bfc import _glue_build

    tf = importlib.import_module("tensorflow")
    libraries = sorted(Path(tf.sysconfig.get_lib()).glob("libtensorflow_framework.so*"))
    sizes = [library.stat().st_size for library in libraries]
    recipe = _glue_build.Recipe(
        framework="TensorFlow",
        version=tf.__version__,
        source=PACKAGE / "tensorflow_glue.cc",
        flags=[*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags()],
        build_id=repr((tf.version.GIT_VERSION, tf.version.COMPILER_VERSION, sizes)).encode(),
    )
    return _glue_build.load(recipe)
