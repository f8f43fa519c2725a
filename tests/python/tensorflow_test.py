"""TensorFlow's tensors on bfc, and bfc beside TensorFlow's own protobuf, abseil and allocator."""

import csv
import json
import os
import signal
from pathlib import Path

import bfc
import pytest
from conftest import Shell

RUN = ("-m", "bfc", "run", "--tensorflow")
TRAIN = Path(__file__).parents[2] / "benchmarks/keras_training/transformer.py"


@pytest.fixture(scope="module")
def python(tmp_path_factory: pytest.TempPathFactory) -> str:
    """The same wheel, installed under another Python and another NumPy."""
    shell = Shell(tmp_path_factory.mktemp("tensorflow"))
    base = os.environ["BFC_TENSORFLOW_PYTHON"]
    shell.call(base, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    python = str(shell.directory / "venv/bin/python")
    shell.call(python, "-m", "pip", "install", "--no-index", os.environ["BFC_WHEEL"])
    return python


def test_tensorflow_works_on_our_arrays_and_reads_our_dump(shell: Shell, python: str) -> None:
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
    said = shell.call(python, "-m", "bfc", "run", script).stderr.splitlines()
    assert [line for line in said if line.startswith("bfc")] == [
        "bfc: TensorFlow's tensors are not backed by the pool: pass --tensorflow for that"
    ]


def test_a_keras_script_trains_as_on_stock_and_its_run_replays(shell: Shell, python: str) -> None:
    def losses(*command: str | Path) -> list[float]:
        small = ("--steps=6", "--width=32", "--depth=1", "--longest=48")
        lines = shell.call(python, *command, TRAIN, *small).stdout.splitlines()[1:]
        return [json.loads(line)["loss"] for line in lines]

    stock = losses()
    assert len(stock) == 6
    assert losses(*RUN, "--record", "trace.csv", "--dump", "state.json") == stock

    state = json.loads((shell.directory / "state.json").read_text())
    peak = int(state["stats"]["peak_bytes_in_use"])
    assert shell.bfc("replay", "trace.csv")["peak_in_use_bytes"] == peak > 4 << 20
    with (shell.directory / "trace.csv").open() as trace:
        rows = [row for row in csv.DictReader(trace) if row["op"] == "a" and row["name"] != "numpy"]
    assert sum(bool(row["name"]) for row in rows) >= 0.9 * len(rows)
    # A step is a batch, whatever else TensorFlow ran before and between.
    assert {int(row["step"]) for row in rows if "gradient_tape/" in row["name"]} == set(range(6))


def test_every_way_of_running_uses_the_pool(shell: Shell, python: str) -> None:
    script = shell.write("""
        import os, bfc
        first = bfc.Allocator()
        bfc.tensorflow.install(first)
        assert os.environ["TF_CPU_ALLOCATOR_USE_BFC"] == "true"
        import tensorflow as tf
        def square(x):
            return x @ x
        x = tf.ones((512, 512))
        for call in (square, tf.function(square), tf.function(square, jit_compile=True)):
            before = first.stats()["bytes_in_use"]
            y = call(x)
            assert y[0, 0] == 512 and first.stats()["bytes_in_use"] >= before + (1 << 20), call
            del y
        assert tf.constant([]).shape == (0,)

        def agree(allocator):
            ours = allocator.stats()
            theirs = tf.config.experimental.get_memory_info("CPU:0")
            assert theirs == {"current": ours["bytes_in_use"], "peak": ours["peak_bytes_in_use"]}
            return theirs
        assert agree(first)["peak"] >= 2 << 20
        tf.config.experimental.reset_memory_stats("CPU:0")
        assert agree(first)["peak"] < 2 << 20

        # Installing again is fine, and each tensor returns to the pool that it came from.
        del os.environ["TF_CPU_ALLOCATOR_USE_BFC"]
        bfc.tensorflow.install(first)
        second = bfc.Allocator()
        bfc.tensorflow.install(second)
        y = x + 1
        assert agree(second)["current"] >= 1 << 20
        before = first.stats()["bytes_in_use"]
        del x
        assert first.stats()["bytes_in_use"] == before - (1 << 20)
    """)
    result = shell.call(python, script, env={"TF_CPU_ALLOCATOR_USE_BFC": "true"})
    assert "bfc: TF_CPU_ALLOCATOR_USE_BFC is ignored" in result.stderr


def test_at_the_limit_the_script_gets_an_error_and_a_named_dump(shell: Shell, python: str) -> None:
    script = shell.write("""
        import os, tensorflow as tf
        from tensorflow.core.protobuf import bfc_memory_map_pb2
        os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = "1"  # Too late to count.
        @tf.function
        def activation(x):
            return tf.exp(x, name="kept")
        x, kept = tf.zeros((1024, 1024)), []
        try:
            for _ in range(100):
                kept.append(activation(x))
        except tf.errors.ResourceExhaustedError as error:
            assert "by allocator bfc" in error.message
        dump = bfc_memory_map_pb2.MemoryDump.FromString(open("state.pb", "rb").read())
        steps = [chunk.step_id for chunk in dump.chunk if chunk.in_use and chunk.op_name == "kept"]
        assert sorted(steps) == list(range(len(kept))), steps
        print(len(kept))
        kept.clear()
        assert activation(x)[0, 0] == 1
    """)
    result = shell.call(python, *RUN, "--conf", "limit=64MiB", "--dump", "state.pb", script)
    assert result.stdout == "14\n"
    assert result.stderr.count("bfc: out of memory") == 1
    assert " [bfc on the CPU, in bytes: request=4194304 in_use=" in result.stderr
    assert "in step 14, came from TensorFlow's operator kept\n" in result.stderr


def test_the_crash_of_a_refused_constant_comes_after_the_dump(shell: Shell, python: str) -> None:
    script = shell.write("""
        import tensorflow as tf
        tf.constant([1.0] * (3 << 20), tf.float64)
    """)
    flags = ("--conf", "limit=16MiB", "--dump", "state.pb")
    result = shell.call(python, *RUN, *flags, script, status=-signal.SIGSEGV)
    assert "bfc: out of memory" in result.stderr and "TensorFlow now crashes" in result.stderr
    assert (shell.directory / "state.pb").stat().st_size > 0


@pytest.mark.parametrize("own_pool", ["false", "true"])
def test_installing_too_late_is_an_error(shell: Shell, python: str, own_pool: str) -> None:
    script = shell.write("""
        import bfc, tensorflow as tf
        x = tf.ones(3) + 1
        for _ in range(2):
            try:
                bfc.tensorflow.install(bfc.Allocator())
            except bfc.Error as error:
                print(error)
        assert tf.reduce_sum(x) == 6
    """)
    result = shell.call(python, script, env={"TF_CPU_ALLOCATOR_USE_BFC": own_pool})
    assert result.stdout.count("before anything makes a tensor") == 2


def test_memory_that_is_not_the_hosts_is_refused(shell: Shell) -> None:
    with pytest.raises(ValueError, match="backing=host"):
        bfc.tensorflow.install(bfc.Allocator("backing=simulated"))
    driver = {"LD_PRELOAD": os.environ["BFC_STAND_IN_DRIVER"]}
    flags = ("--tensorflow", "--conf", "backing=cuda")
    result = shell.run(*flags, shell.write("print('ran')"), status=2, env=driver)
    assert "only its CPU allocator" in result.stderr and not result.stdout
