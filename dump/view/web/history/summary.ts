import { count, counted, percent, size } from "../format.ts";
import type { History } from "../payload.ts";
import { reportVerdict, verdictCard } from "../state/verdict.ts";
import { definitions, el } from "../ui/dom.ts";
import type { Run } from "./run.ts";

export function caveats(history: History): string[] {
  const texts = [];
  if (history.liveAtStart > 0) {
    const older = counted(history.liveAtStart, "buffer");
    texts.push(
      `The first events place ${older} already live when the history began.`,
    );
  }
  if (history.hidesOlderBuffers) {
    texts.push(
      "Buffers from before this history began are missing from the file, so every total is a lower bound.",
    );
  }
  if (history.freesUnknown) {
    texts.push(
      "The file's frees cannot be paired with its allocations, so no buffer is freed here and the totals only rise.",
    );
  }
  return texts;
}

export function runVerdict(run: Run, title: string): HTMLElement {
  const { failure, end, limit } = run.replay;
  if (failure) {
    const { events } = run.buffers.history;
    const when = `fails at event ${count(end)} of ${count(events)}`;
    return reportVerdict(failure, `${title} · ${when}`);
  }
  const { live, inUse, held } = run;
  const tiles: [string, string][] = [
    ["Peak live", size(live.peak)],
    ["Peak in use", size(inUse.peak)],
    ["Peak held", size(held.peak)],
  ];
  if (limit !== null) tiles.push(["Limit", size(limit)]);
  const excess = percent(held.peak / live.peak - 1);
  return verdictCard(
    false,
    "Runs to the end",
    title,
    el(
      "p",
      {},
      `${counted(run.count, "buffer")}, replayed through bfc with these options.`,
      live.peak > 0
        ? ` The pool peaks ${excess} above the peak of live bytes.`
        : null,
    ),
    definitions("tiles", tiles),
  );
}
