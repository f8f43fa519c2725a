"""`bfc.explain`."""

import os
import pickle
import tempfile
import traceback
from pathlib import Path
from typing import Any

from bfc import _failures, _job, _snapshot
from bfc._answer import Answer
from bfc._native import Error


def explain(what: os.PathLike[str] | str | BaseException | dict[str, Any] | None = None) -> Answer:
    """What `bfc analyze` says of a file, a message, an exception or a snapshot's dictionary.

    With nothing: of the latest failure that was watched, or else of the memory now. Raises
    bfc.Error if there is nothing about memory in it.
    """
    if what is None:
        return _failures.latest.explain() if _failures.latest else explain_now()
    if isinstance(what, os.PathLike):
        return Answer(_as_argument(what))
    if isinstance(what, str):
        return _explain_text(what)
    if isinstance(what, BaseException):
        if failure := _failures.behind(what):
            return failure.explain()
        return _explain_text("".join(traceback.format_exception(what)))
    if isinstance(what, dict):
        return Answer(data=pickle.dumps(what))
    raise TypeError(
        f"explain takes a path, a message, an exception or a snapshot, not {type(what).__name__}"
    )


def explain_now() -> Answer:
    if _snapshot.cuda_has_started():
        return Answer(data=_snapshot.take())
    if allocator := _job.on_host():
        with tempfile.TemporaryDirectory() as folder:
            allocator.dump(dump := Path(folder) / "now.pb")
            return Answer(data=dump.read_bytes())
    raise Error("there is nothing to explain: this process has not used a GPU through PyTorch")


def _as_argument(path: os.PathLike[str]) -> str:
    name = os.fsdecode(path)
    return f"./{name}" if name.startswith("-") else name


def _explain_text(text: str) -> Answer:
    try:
        return Answer(data=text.encode(errors="replace"))
    except Error:
        if os.path.exists(text):
            raise Error(f"a str is read as a message. For the file, pass Path({text!r})") from None
        raise
