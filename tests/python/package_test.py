"""The wheel, its command, and bfc.Allocator on its own."""

import base64
import copy
import csv
import hashlib
import importlib.metadata
import json
import os
import re
import sys
import zipfile
from pathlib import Path

import bfc
import pytest
from conftest import Shell


def test_wheel_lists_each_file_with_its_hash() -> None:
    with zipfile.ZipFile(os.environ["BFC_WHEEL"]) as wheel:
        record = f"bfc-{bfc.__version__}.dist-info/RECORD"
        listed = {row[0]: row[1:] for row in csv.reader(wheel.read(record).decode().splitlines())}
        assert set(listed) == set(wheel.namelist())
        for name in listed.keys() - {record}:
            data = wheel.read(name)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            assert listed[name] == [f"sha256={digest}", str(len(data))]


def test_versions_agree(shell: Shell) -> None:
    assert importlib.metadata.version("bfc") == bfc.__version__
    assert bfc.__version__ in shell.call(Path(sys.executable).parent / "bfc", "--version").stdout


def test_help_lists_native_commands_and_run(shell: Shell) -> None:
    text = shell.call(sys.executable, "-m", "bfc", "--help").stdout
    assert "replay" in text and "bfc run" in text


def test_import_brings_in_neither_numpy_nor_torch(shell: Shell) -> None:
    shell.python("""
        import sys, bfc
        bfc.Allocator().stats(), bfc.numpy.install, bfc.torch.install
        assert not {"numpy", "torch"} & sys.modules.keys()
    """)


def test_a_type_checker_sees_the_types(shell: Shell) -> None:
    script = shell.write("""
        import bfc
        bfc.torch.install(bfc.Allocator())
        bfc.Allocator().stats()["bytes_in_us"]
    """)
    report = shell.call(sys.executable, "-m", "mypy", "--strict", script, status=1).stdout
    assert 'has no key "bytes_in_us"' in report and "Found 1 error" in report


def test_stats_have_the_fields_of_the_c_header_in_order() -> None:
    header = (Path(bfc.__file__).parent / "include/bfc/bfc.h").read_text()
    struct = header.partition("struct bfc_stats {")[2].partition("}")[0]
    assert list(bfc.Allocator().stats()) == re.findall(r"uint64_t (\w+);", struct)


def test_options_in_code_win_over_the_variable(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("BFC_CONF", "limit=1GiB,page_size=64KiB")
    stats = bfc.Allocator("limit=2GiB").stats()
    assert (stats["limit_bytes"], stats["page_size"]) == (2 << 30, 64 << 10)


@pytest.mark.parametrize(
    ("options", "message"),
    [("limt=1G", "limt.*limit"), ("growth=fast", "fast.*paged"), ("limit=1G\0x", "null byte")],
)
def test_bad_options_are_named(options: str, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        bfc.Allocator(options)


def test_the_extension_picks_the_format_of_a_dump(shell: Shell, tmp_path: Path) -> None:
    allocator = bfc.Allocator("name=mine,limit=1MiB")
    for name in ("state.pb", "state.pbtxt", "state.json"):
        allocator.dump(tmp_path / name)
        assert shell.bfc("analyze", name)["reports"][0]["limit_bytes"] == 1 << 20
    assert 'allocator_name: "mine"' in (tmp_path / "state.pbtxt").read_text()
    assert "mine" in json.loads((tmp_path / "state.json").read_text()).values()


def test_a_file_that_cannot_be_written_is_named(tmp_path: Path) -> None:
    allocator = bfc.Allocator()
    with pytest.raises(bfc.Error, match="missing/state.pb"):
        allocator.dump(tmp_path / "missing/state.pb")
    with pytest.raises(bfc.Error, match="missing/trace.csv"):
        allocator.record(tmp_path / "missing/trace.csv")


def test_a_full_disk_is_reported_once() -> None:
    recording = bfc.Allocator().record("/dev/full")
    with pytest.raises(bfc.Error, match="No space left"):
        recording.close()
    recording.close()


def test_an_allocator_cannot_be_copied() -> None:
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(bfc.Allocator())


def test_simulated_memory_backs_nothing() -> None:
    for install in (bfc.numpy.install, bfc.torch.install):
        with pytest.raises(ValueError, match="backing=host"):
            install(bfc.Allocator("backing=simulated"))


MESSAGE = (
    "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 8.00 GiB of "
    "which 1.00 GiB is free. Of the allocated memory 6.50 GiB is allocated by PyTorch, and "
    "10.00 MiB is reserved by PyTorch but unallocated."
)


def test_explain_gives_the_commands_answer(shell: Shell) -> None:
    log = shell.directory / shell.write(MESSAGE, "job.log")
    answer = bfc.explain(log)
    assert str(answer) == shell.call(sys.executable, "-m", "bfc", "analyze", log).stdout
    assert answer.json == shell.bfc("analyze", log)
    for what in (MESSAGE, RuntimeError(MESSAGE)):
        assert bfc.explain(what).json["reports"][0]["about_request_bytes"] == 2 << 30


def test_a_name_stays_text_in_the_card(tmp_path: Path) -> None:
    (tmp_path / "t.csv").write_text('op,id,bytes,name\na,1,4096,"<script>""x"\n')
    card = bfc.explain(tmp_path / "t.csv")._repr_html_()
    assert "&lt;script&gt;" in card.partition("<iframe")[0] and "<script" not in card


def test_explain_and_watch_name_what_is_wrong(tmp_path: Path) -> None:
    for what, message in [
        (tmp_path / "missing.log", "missing.log"),
        (__file__, "pass Path"),
        (ValueError("nothing of the kind"), "no memory data"),
        ({"segments": 3}, "snapshot"),
    ]:
        with pytest.raises(bfc.Error, match=message):
            bfc.explain(what)  # type: ignore[arg-type]
    with pytest.raises(TypeError, match="a path, a message"):
        bfc.explain(3)  # type: ignore[arg-type]
    with pytest.raises(ValueError, match="cannot write"):
        bfc.watch(tmp_path / "missing/oom.pickle")
    with pytest.raises(ValueError, match="events"):
        bfc.watch(events=0)


def test_a_buffer_keeps_its_pool_and_is_freed_with_its_last_view() -> None:
    allocator = bfc.Allocator("limit=1MiB")
    view = allocator.allocate(1000, alignment=4096)[10:]
    view[:2] = b"ok"
    assert allocator.stats()["requested_bytes"] == 1000
    with pytest.raises(MemoryError, match="out of memory"):
        allocator.allocate(1 << 20)
    del view
    assert allocator.stats()["requested_bytes"] == 0
    orphan = bfc.Allocator().allocate(3)
    orphan[:] = b"abc"
    assert bytes(orphan) == b"abc" and len(allocator.allocate(0)) == 0
    with pytest.raises(ValueError, match="host memory"):
        bfc.Allocator("backing=simulated").allocate(1)
