"""TensorFlow's classes parse the memory log; TensorFlow and NumPy take our DLPack exports."""

import ctypes
import re
import subprocess
import unittest

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework import log_memory_pb2

producer = ctypes.CDLL("tests/runtimes/libdlpack_producer.so")
new_capsule = ctypes.pythonapi.PyCapsule_New
new_capsule.restype = ctypes.py_object
new_capsule.argtypes = (ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)


def capsule(name: bytes, layout: bytes) -> object:
    export = getattr(producer, name.decode())
    export.restype = ctypes.c_void_p
    return new_capsule(export(layout), name, None)


class ColumnMajor:
    def __dlpack__(self, **_: object) -> object:
        return capsule(b"dltensor_versioned", b"ba")


class DLPackTest(unittest.TestCase):
    def test_numpy_follows_the_strides_and_frees(self) -> None:
        array = np.from_dlpack(ColumnMajor())
        self.assertEqual(array.tolist(), [[0, 2, 4], [1, 3, 5]])
        self.assertEqual(producer.live_bytes(), 24)
        del array
        self.assertEqual(producer.live_bytes(), 0)

    def test_tensorflow_takes_the_legacy_form_and_frees(self) -> None:
        tensor = tf.experimental.dlpack.from_dlpack(capsule(b"dltensor", b"ab"))
        self.assertEqual(tensor.numpy().tolist(), [[0, 1, 2], [3, 4, 5]])
        self.assertEqual(producer.live_bytes(), 24)
        del tensor
        self.assertEqual(producer.live_bytes(), 0)


class MemoryLogTest(unittest.TestCase):
    def test_all_six_messages_parse_and_print_back_unchanged(self) -> None:
        log = subprocess.check_output("examples/tensors/memory_log", text=True)
        lines = re.findall(r"^__LOG_MEMORY__ (\w+) \{ (.*) \}$", log, re.MULTILINE)
        self.assertCountEqual(
            [name for name, _ in lines], log_memory_pb2.DESCRIPTOR.message_types_by_name
        )
        for name, text in lines:
            message = text_format.Parse(text, getattr(log_memory_pb2, name)())
            self.assertEqual(text_format.MessageToString(message, as_one_line=True), text)


if __name__ == "__main__":
    unittest.main()
