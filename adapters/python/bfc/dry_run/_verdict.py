"""Decides whether a job fits, from as few runs as will do."""

import json
import math
import sys
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from bfc import _command
from bfc._native import Error
from bfc.dry_run._outcome import Doubt, Outcome, Plan
from bfc.dry_run._peaks import TOLERANCE
from bfc.dry_run._runner import Runner
from bfc.dry_run._sizes import text_of

_SEGMENT = 2 << 20


@dataclass
class Verdict:
    word: Literal["fits", "does_not_fit", "cannot_tell"]
    seen: Outcome  # The run that the figures are of.
    replay: dict[str, Any]
    need: int | None  # The least that PyTorch must be able to obtain.
    doubts: list[Doubt] = field(default_factory=list)
    is_near_the_limit: bool = False


def assess(runner: Runner, plan: Plan, first: Outcome | None = None) -> Verdict:
    """`first` is the plan's own run, if that has been made. Raises if the script is at fault."""
    first = first or runner.run(plan, quiet=False)
    steered = _steering(runner, plan, first)
    if first.ending == "out_of_memory":
        return _after_running_out(runner, plan, first, steered)
    obstacles = [*first.obstacles, *steered]
    if not obstacles:
        obstacles = _stopped_short(first)
    card, nccl = runner.card, first.uses_nccl
    sure = card.obtainable(nccl) - card.margin(nccl)
    is_near = not obstacles and not _has_room(runner, first)
    if is_near:
        why = f"cuDNN may want about {text_of(first.workspace)} more, and there is less to spare"
        obstacles.append(Doubt(None, why))
    replay, need = _replay(runner, first)
    word: Literal["fits", "cannot_tell"] = "cannot_tell" if obstacles else "fits"
    return Verdict(
        word, first, replay, need and min(need, sure), obstacles + _omissions(first), is_near
    )


def _has_room(runner: Runner, outcome: Outcome) -> bool:
    card, nccl = runner.card, outcome.uses_nccl
    return outcome.peak + outcome.workspace <= card.obtainable(nccl) - card.margin(nccl)


def _after_running_out(runner: Runner, plan: Plan, first: Outcome, steered: list[Doubt]) -> Verdict:
    progress("it ran out of memory; running it on a card with no limit, to see what it needs")
    whole = runner.run(plan, unlimited=True)
    card, nccl = runner.card, whole.uses_nccl
    obtainable, margin = card.obtainable(nccl), card.margin(nccl)
    replay, need = _replay(runner, whole)
    if first.uses_nccl == nccl:
        need = need and max(need, obtainable - margin + _SEGMENT)
    doubts = whole.obstacles + _omissions(whole)
    if whole.ending != "end" and (whole.ending != "limit" or whole.is_growing):
        line = whole.failure.line if whole.failure else whole.out_of_memory_at
        doubts.append(Doubt(line, "it may need more: with no limit, it was not seen to its end"))
    elif whole.reads.keys() - first.reads.keys():
        why = "values read here were made up, and could change the figures"
        doubts.append(Doubt(next(line for line in whole.reads if line not in first.reads), why))
    if steered or first.obstacles:
        return Verdict(
            "cannot_tell", whole, replay, need, [*steered, *first.obstacles, *_omissions(whole)]
        )
    if margin and need and whole.ending != "out_of_memory" and need <= obtainable + margin:
        taker = "a context and NCCL take" if nccl else "a context takes"
        why = f"it is within {text_of(margin)} of the limit, and what {taker} varies by that much"
        return Verdict("cannot_tell", whole, replay, need, [Doubt(None, why), *doubts], True)
    return Verdict("does_not_fit", whole, replay, need, doubts)


def _steering(runner: Runner, plan: Plan, first: Outcome) -> list[Doubt]:
    """Runs it again with other made-up values. Empty if they made no difference."""
    if not first.reads or first.obstacles:
        return []
    progress("the script read values that were made up; running it with others, to compare")
    plan = replace(plan, reads_zeros=False, keeps_snapshot=False)
    if first.ending == "limit":
        plan = replace(plan, seconds=2 * plan.seconds, stops_at_allocation=2 * first.settled_at)
    second = runner.run(plan)
    if _end_alike(first, second):
        return []
    lines = [line for line, after in first.reads.items() if _differ(after, second.reads.get(line))]
    why = (
        "a value read here steers the script, and a dry run can only make it up. "
        f"With zeros it {_story(first)}; with large values it {_story(second)}"
    )
    first_line, *others = lines or first.reads
    return [Doubt(first_line, why), *(Doubt(line, "so may one read here") for line in others[:2])]


def _differ(launches: list[int], others: list[int] | None) -> bool:
    return others is not None and any(a != b for a, b in zip(launches, others, strict=False))


def _end_alike(first: Outcome, second: Outcome) -> bool:
    if "out_of_memory" in (first.ending, second.ending):
        return first.ending == second.ending
    if first.failure:
        return first.failure == second.failure
    # A script that is done with the GPU may well choke on what it decodes.
    if second.failure and (
        second.failure.kind != "python" or second.allocations < first.allocations
    ):
        return False
    if second.obstacles or bool(first.out_of_memory_at) != bool(second.out_of_memory_at):
        return False
    both_stopped = first.ending == second.ending == "limit" and first.is_growing
    return both_stopped or math.isclose(first.peak, second.peak, rel_tol=2 * TOLERANCE)


def _story(outcome: Outcome) -> str:
    if outcome.ending == "out_of_memory":
        return "runs out of memory"
    if outcome.failure:
        return f"fails ({outcome.failure.text[:60]})"
    return f"peaks at {text_of(outcome.peak)}"


def _stopped_short(outcome: Outcome) -> list[Doubt]:
    """Why a run that was not steered still does not show that the job fits."""
    if failure := outcome.failure:
        if failure.kind == "network" and (failure.repository or not outcome.allocations):
            fetch = f": `hf download {failure.repository}`" if failure.repository else ""
            raise Error(
                f"a dry run reaches no network. Fetch what {failure.line} loads first{fetch}"
            )
        causes = {
            "device": "the script failed on the stand-in for the GPU",
            "network": "the script needs the network, which a dry run does not reach",
            "check": "the script failed on a value that was made up",
        }
        if failure.kind in causes:
            return [Doubt(failure.line, f"{causes[failure.kind]} ({failure.text})")]
        if outcome.output:
            sys.stderr.write(outcome.output.read_text(errors="replace")[-10_000:])
        raise Error(
            f"the script failed{f' at {failure.line}' if failure.line else ''}: {failure.text}"
        )
    if outcome.out_of_memory_at:
        why = "the script ran out of memory here, caught that, and went on"
        return [Doubt(outcome.out_of_memory_at, why)]
    more = "; give it more --seconds" if outcome.ending == "limit" else ""
    if not outcome.allocations:
        return [Doubt(None, f"the script put nothing on the GPU through PyTorch{more}")]
    if more and outcome.is_growing:
        return [Doubt(None, f"memory was still growing when time ran out{more}")]
    if more and outcome.unseen_evaluation:
        why = "time ran out before this line; shorten the training, or give it more --seconds"
        return [Doubt(outcome.unseen_evaluation, why)]
    if outcome.has_optimizer and (
        outcome.steps < 2 if more else outcome.reads and not outcome.steps
    ):
        why = f"the optimizer took {outcome.steps} of the 2 steps that show what it needs{more}"
        return [Doubt(None if more else outcome.last_read, why)]
    return []


def _omissions(outcome: Outcome) -> list[Doubt]:
    unseen = Doubt(None, "what comes later, such as validation or a longer batch, was not seen")
    return outcome.omissions + ([unseen] if outcome.ending == "limit" else [])


def _replay(runner: Runner, outcome: Outcome) -> tuple[dict[str, Any], int | None]:
    """The native command's answer for this card, and the smallest limit that the job runs in."""
    if outcome.snapshot is None:
        return {}, None
    file, limit = str(outcome.snapshot), runner.card.obtainable(outcome.uses_nccl)
    try:
        answer = json.loads(_command.run("replay", "--json", f"--limit={limit}", file))
        need = answer["traces"][0]["smallest_limit_bytes"]
        if need is None:  # It leaves the search out for a long history.
            fit = json.loads(_command.run("fit", "--json", "--policy=pytorch", file))
            need = fit["fits"][0]["limit_bytes"]
    except Error as error:
        progress(f"the history cannot be replayed; did the script turn it off? {error}")
        return {}, None
    return answer, max(outcome.peak, need or 0)


def find_largest(runner: Runner, plan: Plan, low: int, high: int) -> tuple[int, Verdict]:
    """The largest number that fits, or else one that shows why none does, and its verdict."""
    number, verdict = _search(runner, replace(plan, stops_when_steady=True), low, high)
    if number > low and (verdict.word == "does_not_fit" or verdict.is_near_the_limit):
        progress(f"{number} has a later peak; searching again, with whole runs")
        return _search(runner, plan, low, number - 1)
    return number, verdict


def _search(runner: Runner, plan: Plan, low: int, high: int) -> tuple[int, Verdict]:
    runs: dict[int, Outcome] = {}
    good, bad = low - 1, high + 1
    while bad - good > 1:
        # By ratio while the range is wide, as most answers lie near its low end.
        middle = math.isqrt(max(good, 1) * bad) if bad > 2 * good else (good + bad) // 2
        number = max(middle, good + 1)
        run = runs[number] = runner.run(_filled(plan, number))
        fits = not run.out_of_memory_at and _has_room(runner, run)
        progress(f"{{n}} = {number}: it {_story(run) if fits else 'runs out of memory'}")
        if run.failure or run.obstacles:
            good = number
            break
        good, bad = (number, bad) if fits else (good, number)
    number = max(good, low)
    whole = replace(_filled(plan, number), stops_when_steady=False)
    first = runs[number]
    if first.ending == "limit" and plan.stops_when_steady:
        progress(f"{{n}} = {number}: running it for longer")
        first = runner.run(whole)
    return number, assess(runner, whole, first)


def _filled(plan: Plan, number: int) -> Plan:
    script, *arguments = plan.command
    return replace(plan, command=[script, *(a.replace("{n}", str(number)) for a in arguments)])


def progress(text: str) -> None:
    print(f"bfc: {text}", file=sys.stderr, flush=True)
