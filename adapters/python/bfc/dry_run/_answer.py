"""The verdict as text or JSON. What holds the memory, and what to try, is the native command's."""

import json
import textwrap
from dataclasses import asdict, dataclass
from itertools import zip_longest
from typing import Any

from bfc.dry_run import _cards
from bfc.dry_run._outcome import Plan
from bfc.dry_run._runner import PyTorch
from bfc.dry_run._sizes import text_of
from bfc.dry_run._verdict import Verdict


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    card: _cards.Card
    plan: Plan
    pytorch: PyTorch
    number: int | None  # Under --largest, what {n} stood for.

    def text(self) -> str:
        verdict = self.verdict
        doubts = [f"- {d.line + ': ' if d.line else ''}{d.why}." for d in verdict.doubts]
        lines = [*filter(None, [self._headline(), self._figures(), self._coverage()]), *doubts]
        # The history of a run that was steered or cut short would sound surer than it is.
        if verdict.replay and (verdict.word != "cannot_tell" or verdict.is_near_the_limit):
            lines += ["", *_holders(verdict.replay["traces"][0])]
            if verdict.word != "fits":
                lines += ["", verdict.replay["headline"], *_advice(verdict.replay)]
        return "\n".join(map(_wrapped, lines))

    def json(self, dump: str | None) -> str:
        verdict, seen = self.verdict, self.verdict.seen
        answer: dict[str, Any] = {
            "verdict": verdict.word,
            "headline": self._headline(),
            "peak_allocated_bytes": seen.peak,
            "smallest_card_bytes": verdict.need,
            "obtainable_bytes": self._obtainable(),
            "doubts": [asdict(doubt) for doubt in verdict.doubts],
            "pytorch": self.pytorch.version,
            "steps": seen.steps,
            "ran_to_end": seen.ending == "end",
            **{
                key: verdict.replay.get(key, [])
                for key in ("advice", "trials", "reports", "traces")
            },
        }
        for entry in answer["reports"] + answer["traces"]:
            entry["file"] = dump
        if self.number is not None:
            answer["largest"] = self.number if verdict.word == "fits" else None
        return json.dumps(answer, indent=2)

    def _obtainable(self) -> int:
        return self.card.obtainable(self.verdict.seen.uses_nccl)

    def _headline(self) -> str:
        verdict, card = self.verdict, self.card
        where = f"on {card.name}" if card.context else f"in {card.name}"
        job = "it" if self.number is None else f"{{n}} = {self.number}"
        spare = self._obtainable() - (verdict.need or verdict.seen.peak)
        if verdict.word == "cannot_tell":
            return f"Cannot tell whether {job} fits {where}."
        if verdict.word == "does_not_fit":
            short = f": it is {text_of(-spare)} short" if spare < 0 else ""
            start = "It does not fit" if self.number is None else f"Not even {job} fits"
            return f"{start} {where}{short}."
        if self.number is not None:
            return f"The largest that fits {where} is {job}, with {text_of(spare)} to spare."
        return f"It fits {where}, with {text_of(spare)} to spare."

    def _figures(self) -> str:
        verdict, seen = self.verdict, self.verdict.seen
        if not seen.peak:
            return ""
        peak, obtainable = text_of(seen.peak), text_of(self._obtainable())
        if verdict.need is None or (
            verdict.word == "cannot_tell" and not verdict.is_near_the_limit
        ):
            return f"In what was seen, tensors peak at {peak}. PyTorch can obtain {obtainable}."
        card = _cards.smallest_for(verdict.need + seen.workspace, seen.uses_nccl)
        return (
            f"Tensors peak at {peak}, for which PyTorch needs {text_of(verdict.need)} and can "
            f"obtain {obtainable}. "
            + (
                f"The smallest known card with room is {card.name}."
                if card
                else "No known card has room."
            )
        )

    def _coverage(self) -> str:
        seen, ranks = self.verdict.seen, self.plan.ranks
        extent = {"end": "to its end", "limit": "until time ran out"}.get(
            seen.ending, "until it failed"
        )
        steps = f"{seen.steps:,} optimizer step{'s' * (seen.steps != 1)} in " if seen.steps else ""
        return (
            f"PyTorch {self.pytorch.version} for CUDA {self.pytorch.cuda} ran the script"
            f"{f' as rank 0 of {ranks}' if ranks > 1 else ''} {extent}"
            + ("." if seen.ending == "crash" else f": {steps}{seen.seconds:.0f} s.")
        )


def _holders(trace: dict[str, Any]) -> list[str]:
    kinds = [f"{kind:<12}{text_of(size):>11}" for kind, size in (trace["kinds"] or {}).items()]
    lines = [
        f"{text_of(holder['bytes']):>11}  {holder['line']} {holder['function']}"
        for holder in trace["holders_by_line"][:5]
    ]
    rows = zip_longest(kinds, lines, fillvalue="")
    return [f"{'At the peak, by kind':<32}and by line", *(f"  {k:<28}{line}" for k, line in rows)]


def _advice(replay: dict[str, Any]) -> list[str]:
    ruled_out = [replay["ruled_out"]] if replay["ruled_out"] else []
    return [*(f"- {advice}" for advice in replay["advice"][:3]), *ruled_out]


def _wrapped(line: str) -> str:
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    indent = "  " if line.startswith("-") else ""
    return textwrap.fill(line, 100, subsequent_indent=indent, break_on_hyphens=False)
