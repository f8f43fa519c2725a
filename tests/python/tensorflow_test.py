"""Beside TensorFlow, which has its own protobuf, abseil and BFC allocator."""

import os
from pathlib import Path

import bfc
from conftest import Shell


def test_tensorflow_works_on_our_arrays_and_reads_our_dump(shell: Shell) -> None:
    # The same wheel, under another Python and another NumPy.
    (shell.directory / "bfc").symlink_to(Path(bfc.__file__).parent)
    script = shell.write("""
        import bfc, numpy as np, tensorflow as tf
        from tensorflow.core.protobuf import bfc_memory_map_pb2
        allocator = bfc.Allocator("name=beside")
        bfc.numpy.install(allocator)
        ones = np.ones((256, 256), np.float32)
        assert tf.matmul(ones, ones).numpy()[0, 0] == 256
        allocator.dump("state.pb")
        dump = bfc_memory_map_pb2.MemoryDump.FromString(open("state.pb", "rb").read())
        assert dump.allocator_name == "beside"
        assert ones.ctypes.data in [chunk.address for chunk in dump.chunk if chunk.in_use]
    """)
    shell.call(os.environ["BFC_TENSORFLOW_PYTHON"], "-m", "bfc", "run", script)
