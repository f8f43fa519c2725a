import { count, counted, size } from "../format.ts";
import type { History, Report } from "../payload.ts";
import {
  adviceList,
  kindDetails,
  reportVerdict,
  verdictCard,
  type Tile,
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
  const trouble = [
    history.death && "the job ran out of memory",
    history.hasLeak && "memory leaks",
  ].filter((text) => typeof text === "string");
  return el(
    "section",
    { className: `card answer ${trouble.length > 0 ? "failed" : ""}` },
    el(
      "h2",
      {},
      ["The history", trouble.join(", ")].filter(Boolean).join(": "),
    ),
    ...paragraphs("headline", [history.headline]),
    ...kindDetails(history.kindDetails),
    ...adviceList(history),
  );
}

/** What `bfc replay` says of it. */
export function runVerdict(
  { replay, buffers }: Run,
  title: string,
  reports: Report[],
): HTMLElement {
  const { failure, end, limit, peaks } = replay;
  const { allocator, death, events, peak } = buffers.history;
  const live: Tile = ["Peak live", size(peak.bytes)];
  if (failure && end === death?.moment) {
    // The file's own report knows the device, which a replay calls a limit.
    const recorded = reports.find(
      (report) =>
        report.allocator === allocator && report.headline === failure.headline,
    );
    return reportVerdict(
      recorded ?? failure,
      `${title} · fails where the job did`,
      live,
    );
  }
  if (failure) {
    const when = `fails at event ${count(end)} of ${count(events)}`;
    return reportVerdict(failure, `${title} · ${when}`);
  }
  const tiles: Tile[] = death
    ? [
        live,
        ["Refused request", size(death.bytes)],
        ["Held with it", size(peaks.held)],
      ]
    : [
        live,
        ["Peak in use", size(peaks.inUse)],
        ["Peak held", size(peaks.held)],
      ];
  // Anything runs with no limit, so that is no verdict.
  if (limit === null) {
    return verdictCard(
      "",
      "Replayed with no limit",
      title,
      definitions("tiles", tiles),
    );
  }
  return verdictCard(
    "fine",
    death ? "Gets past the job's failure" : "Runs to the end",
    title,
    ...paragraphs("headline", [replay.outcome]),
    definitions("tiles", [...tiles, ["Limit", size(limit)]]),
  );
}
