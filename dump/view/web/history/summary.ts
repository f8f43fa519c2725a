import { count, counted, size } from "../format.ts";
import type { History } from "../payload.ts";
import {
  adviceList,
  kindDetails,
  reportVerdict,
  verdictCard,
} from "../state/verdict.ts";
import { definitions, el, paragraphs } from "../ui/dom.ts";
import type { Run } from "./run.ts";

export function caveats(history: History): string[] {
  if (history.liveAtStart === 0) return history.caveats;
  const older = counted(history.liveAtStart, "buffer");
  return [
    `The first events place ${older} already live when the history began.`,
    ...history.caveats,
  ];
}

/** What `bfc analyze` says of the history. */
export function historyAnswer(history: History): HTMLElement {
  return el(
    "section",
    { className: `card answer ${history.hasLeak ? "failed" : ""}` },
    el("h2", {}, history.hasLeak ? "The history: memory leaks" : "The history"),
    ...paragraphs("headline", [history.headline]),
    ...kindDetails(history.kindDetails),
    ...adviceList(history.advice),
  );
}

/** What `bfc replay` says of it. */
export function runVerdict(
  { replay, buffers }: Run,
  title: string,
): HTMLElement {
  const { failure, end, limit, peaks } = replay;
  if (failure) {
    const when = `fails at event ${count(end)} of ${count(buffers.history.events)}`;
    return reportVerdict(failure, `${title} · ${when}`);
  }
  const tiles: [string, string][] = [
    ["Peak live", size(peaks.live)],
    ["Peak in use", size(peaks.inUse)],
    ["Peak held", size(peaks.held)],
  ];
  if (limit !== null) tiles.push(["Limit", size(limit)]);
  return verdictCard(
    false,
    "Runs to the end",
    title,
    ...paragraphs("headline", [replay.outcome]),
    definitions("tiles", tiles),
  );
}
