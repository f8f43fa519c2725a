"""Tables in Markdown, and the chart."""

import math
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from html import escape

from .contestants import BASELINE, BFC
from .measure import Figures

Rows = dict[str, Figures]
MEAN = "geometric mean"


def rounded(value: float) -> str:
    decimals = 2 if value < 10 else 1 if value < 100 else 0
    return f"{value:,.{decimals}f}"


def with_mean(rows: Rows) -> Rows:
    """Adds a row for the columns that are complete."""
    if len(rows) < 2:
        return rows
    mean = {
        name: statistics.geometric_mean(row[name] for row in rows.values())
        for name in next(iter(rows.values()))
        if all(row.get(name, 0) > 0 for row in rows.values())
    }
    return rows | {MEAN: mean}


def speedups(nanos: Rows) -> Rows:
    return {
        title: {name: row[BASELINE] / value for name, value in row.items() if name != BASELINE}
        for title, row in nanos.items()
        if BASELINE in row
    }


@dataclass
class Table:
    caption: str
    rows: Rows
    show: Callable[[float], str] = rounded
    key: str | None = None  # By which the goals find it.
    in_docs: bool = False
    remarks: dict[str, dict[str, str]] = field(default_factory=dict)  # More cells, in words.

    def markdown(self, order: list[str]) -> str:
        """Columns named in `order` come first, in that order."""
        texts = {
            title: {name: self.show(row[name]) for name in row} | self.remarks.get(title, {})
            for title, row in self.rows.items()
        }
        present = dict.fromkeys(name for row in texts.values() for name in row)
        columns = list(dict.fromkeys([name for name in order if name in present] + list(present)))
        lines = [["", *columns]] + [
            [title, *(row.get(name, "") for name in columns)] for title, row in texts.items()
        ]
        widths = [max(4, *(len(line[i]) for line in lines)) for i in range(len(columns) + 1)]
        lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
        text = ""
        for title, *cells in lines:
            padded = [title.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
            text += f"| {' | '.join(padded)} |\n"
        return f"{self.caption}\n\n{text}"


def losses(nanos: Rows) -> Iterator[str]:
    for title, row in nanos.items():
        ahead = sorted((value, name) for name, value in row.items() if value < row[BFC])
        if ahead:
            names = ", ".join(f"{name} ({row[BFC] / value:.2f})" for value, name in ahead)
            yield f"- {title}: {names}\n"


def chart(panels: Rows) -> str:
    """A panel of bars for each row of speed-ups over TensorFlow, two panels abreast."""
    width, line, label, longest = 400, 20, 90, 240
    height = line * (len(next(iter(panels.values()))) + 4)
    size = f'width="{2 * width}" height="{height * math.ceil(len(panels) / 2) + 40}"'
    svg = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect {size} fill="white"/>',
        '<text x="10" y="24" font-size="16">Operations per second, over TensorFlow’s '
        "BFCAllocator (longer is faster)</text>",
    ]
    for index, (title, row) in enumerate(panels.items()):
        svg.append(f'<g transform="translate({index % 2 * width} {index // 2 * height + 40})">')
        svg.append(f'<text x="10" y="{line}" font-weight="bold">{escape(title)}</text>')
        bars = sorted((row | {BASELINE: 1.0}).items(), key=lambda bar: -bar[1])
        for place, (name, value) in enumerate(bars):
            y, length = line * (place + 2), longest * value / bars[0][1]
            colour = "#0072b2" if name == BFC else "#b0b0b0"
            svg += [
                f'<text x="{label - 6}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{label}" y="{y - 12}" width="{length:.1f}" height="15" '
                f'fill="{colour}"/>',
                f'<text x="{label + length + 6:.1f}" y="{y}">{rounded(value)}×</text>',
            ]
        svg.append("</g>")
    return "\n".join([*svg, "</svg>\n"])
