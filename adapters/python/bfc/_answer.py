"""What `bfc analyze` says, as a Python object and as a notebook's card."""

import functools
import json
import os
from html import escape
from pathlib import Path
from typing import Any

from bfc import _command
from bfc._native import Error

# The page is saved with the notebook, and a larger one makes that slow to open.
_LARGEST_PAGE = 8 << 20
_CARD = "border:1px solid #8886;border-radius:6px;padding:.6em 1em;max-width:100%"
_FRAME = "width:100%;height:44em;border:0"
_ADVICE_SHOWN = 3


class Answer:
    """`str()` of it is the command's text, and `json` is the command's JSON."""

    __module__ = "bfc"

    def __init__(self, file: str = "-", data: bytes = b"") -> None:
        """Of `data`, or else of `file`. Given both, the file is where that data was saved."""
        self._data = data
        self._file = file if file == "-" else os.path.abspath(file)  # The page is made later.
        self._text = self._run("analyze", file)
        self.json: dict[str, Any] = json.loads(self._run("analyze", file, "--json"))

    def _run(self, verb: str, file: str, *flags: str) -> str:
        if self._data and not (os.path.isfile(file) and Path(file).read_bytes() == self._data):
            file = "-"
        return _command.run(verb, file, *flags, data=self._data if file == "-" else b"")

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        worst: dict[str, Any] = next(iter(self.json["reports"] + self.json["traces"]), {})
        parts = [f"<p><b>{_prose(worst.get('headline', ''))}</b></p>"]
        for held in (worst.get("holders_by_line") or [])[:1]:
            place = escape(f"{held['line']} {held['function']}")
            parts.append(f"<p>The line that holds the most: <code>{place}</code></p>")
        if advice := worst.get("advice"):
            items = "".join(f"<li>{_prose(text)}</li>" for text in advice[:_ADVICE_SHOWN])
            parts.append(f"<ol>{items}</ol>")
        parts.append(_folded("The whole answer", f"<pre>{escape(self._text)}</pre>"))
        parts.append(_folded("The page: a map of the memory, and its history", self._page))
        return f'<div style="{_CARD}">{"".join(parts)}</div>'

    @functools.cached_property
    def _page(self) -> str:
        try:
            page = self._run("view", self._file, "-o", "-")
        except Error as error:
            return f"<p>{escape(str(error))}</p>"
        if len(page) > _LARGEST_PAGE:
            return "<p>It is too large for a notebook. <code>bfc view</code> writes it.</p>"
        # Its script runs apart from the notebook's.
        frame = f'title="bfc view" sandbox="allow-scripts" style="{_FRAME}"'
        return f'<iframe {frame} srcdoc="{escape(page)}"></iframe>'


def _prose(text: str) -> str:
    pieces = escape(text).split("`")
    return "".join(f"<code>{piece}</code>" if i % 2 else piece for i, piece in enumerate(pieces))


def _folded(summary: str, body: str) -> str:
    return f'<details><summary style="cursor:pointer">{summary}</summary>{body}</details>'
