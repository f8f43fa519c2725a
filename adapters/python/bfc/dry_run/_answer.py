"""The verdict as text or JSON. What holds the memory, and what to try, is the native command's."""

import json
import textwrap
from dataclasses import asdict, dataclass
from typing import Any

from bfc import _command
from bfc._native import Error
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
        doubts = [f"- {d.line + ': ' if d.line else ''}{d.why}." for d in self.verdict.doubts]
        lines = [
            textwrap.fill(line, 100, subsequent_indent="  " * line.startswith("-"))
            for line in [self._headline(), self._figures(), self._coverage(), *doubts]
            if line
        ]
        # A replay of a run that was steered or cut short would sound surer than it is.
        is_sound = self.verdict.word != "cannot_tell" or self.verdict.is_near_the_limit
        text = "\n".join([*lines, "", self._replay() if is_sound else ""]).rstrip()
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)

    def json(self, dump: str | None) -> str:
        verdict, seen = self.verdict, self.verdict.seen
        replay = json.loads(self._replay("--json") or "{}")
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
            **{key: replay.get(key, []) for key in ("advice", "trials", "reports", "traces")},
        }
        for entry in answer["reports"] + answer["traces"]:
            entry["file"] = dump
        if self.number is not None:
            answer["largest"] = self.number if verdict.word == "fits" else None
        return json.dumps(answer, indent=2)

    def _obtainable(self) -> int:
        return self.card.obtainable(self.verdict.seen.uses_nccl)

    def _replay(self, *flags: str) -> str:
        snapshot = self.verdict.seen.snapshot
        if snapshot is None or self.verdict.need is None:
            return ""
        try:
            return _command.run("replay", str(snapshot), f"--limit={self._obtainable()}", *flags)
        except Error:
            return ""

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
