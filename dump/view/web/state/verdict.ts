import { sizeRange } from "../format.ts";
import type { ByteRange, Figures, KindDetail, Report } from "../payload.ts";
import {
  definitions,
  div,
  el,
  paragraphs,
  prose,
  type Child,
} from "../ui/dom.ts";

function figureTiles(figures: Figures): HTMLElement {
  const all: [string, ByteRange | null][] = [
    ["Request", figures.request],
    ["Largest hole", figures.largestFree],
    ["Free", figures.free],
    ["In use", figures.inUse],
    ["Padding", figures.padding],
    ["Limit", figures.limit],
  ];
  return definitions(
    "tiles",
    all.flatMap(([term, range]) => (range ? [[term, sizeRange(range)]] : [])),
  );
}

export function verdictCard(
  failed: boolean,
  title: string,
  subject: string,
  ...children: Child[]
): HTMLElement {
  return el(
    "section",
    { className: `card verdict ${failed ? "failed" : "fine"}` },
    div("subject", subject),
    el("h2", {}, title),
    ...children,
  );
}

export function kindDetails(details: KindDetail[]): Child[] {
  return paragraphs(
    "",
    details.map(([kind, detail]) => `Within ${kind}: ${detail}.`),
  );
}

export function adviceList(advice: string[]): Child[] {
  if (advice.length === 0) return [];
  const items = advice.map((text) => el("li", {}, ...prose(text)));
  return [
    el("h3", {}, "What to try"),
    el("ul", { className: "advice" }, ...items),
  ];
}

export function reportVerdict(report: Report, subject: string): HTMLElement {
  const { verdict, failedOperator, failedLine } = report;
  const askers = [failedOperator, failedLine].filter(Boolean).join(", under ");
  const asker = askers === "" ? null : ` The request came from ${askers}.`;
  return verdictCard(
    verdict !== "none",
    report.title,
    subject,
    el(
      "p",
      {},
      el("span", { className: "headline" }, ...prose(report.headline)),
      asker,
    ),
    ...kindDetails(report.kindDetails),
    figureTiles(report.figures),
    ...adviceList(report.advice),
  );
}
