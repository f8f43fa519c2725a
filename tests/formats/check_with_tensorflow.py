"""Compares the descriptors on standard input with TensorFlow's, and opens our sample dumps.

formats_test checks that bfc still writes those samples byte for byte.
"""

import sys
import unittest
from pathlib import Path

from google.protobuf import descriptor_pb2, json_format, text_format
from tensorflow.core.framework import log_memory_pb2
from tensorflow.core.protobuf import bfc_memory_map_pb2

SAMPLES = Path("tests/data/formats")
FIRST_OWN_FIELD = 1000


class WithTensorFlow(unittest.TestCase):
    def test_fields_have_tensorflows_names_numbers_and_types(self) -> None:
        pool = log_memory_pb2.DESCRIPTOR.pool
        files = descriptor_pb2.FileDescriptorSet.FromString(sys.stdin.buffer.read()).file
        # XSpace is only read, and is checked against a real profile.
        messages = [m for file in files if "xplane" not in file.name for m in file.message_type]
        self.assertGreater(len(messages), 20)
        for message in messages:
            theirs = pool.FindMessageTypeByName(f"tensorflow.{message.name}").fields_by_number
            for field in message.field:
                if field.number < FIRST_OWN_FIELD:
                    other = theirs[field.number]
                    self.assertEqual(
                        (field.name, field.type, field.label), (other.name, other.type, other.label)
                    )

    def test_opens_each_encoding(self) -> None:
        dump = bfc_memory_map_pb2.MemoryDump
        binary = dump.FromString((SAMPLES / "v1.dump.pb").read_bytes())
        self.assertEqual(binary.allocator_name, "gpu")
        self.assertEqual([(c.size, c.op_name) for c in binary.chunk], [(512, "conv"), (1536, "")])
        self.assertEqual(len(binary.bin_summary), 21)

        binary.DiscardUnknownFields()
        text = (SAMPLES / "v1.dump.pbtxt").read_text()
        self.assertEqual(text_format.Parse(text, dump(), allow_unknown_field=True), binary)
        json = (SAMPLES / "v1.dump.json").read_text()
        self.assertEqual(json_format.Parse(json, dump(), ignore_unknown_fields=True), binary)


if __name__ == "__main__":
    unittest.main()
