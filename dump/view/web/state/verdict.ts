import { operatorName, sizeRange } from "../format.ts";
import type { ByteRange, Figures, Report } from "../payload.ts";
import { definitions, div, el, type Child } from "../ui/dom.ts";

const TITLES: Partial<Record<string, string>> = {
  none: "No failed request",
  request_exceeds_limit: "Out of memory: request exceeds the limit",
  fits: "The request fits",
  fragmentation: "Out of memory: fragmentation",
  growth_refused: "Out of memory: growth refused",
  padding: "Out of memory: padding",
  exhausted: "Out of memory: exhausted",
};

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

export function reportVerdict(report: Report, subject: string): HTMLElement {
  const { verdict, failedOperator, advice } = report;
  const asker = `Requested by ${operatorName(failedOperator)}.`;
  const items = advice.map((text) => el("li", {}, text));
  return verdictCard(
    verdict !== "none",
    TITLES[verdict] ?? "Out of memory: cause unknown",
    subject,
    el("p", {}, report.headline, failedOperator === "" ? null : ` ${asker}`),
    figureTiles(report.figures),
    items.length > 0 ? el("h3", {}, "What to try") : null,
    items.length > 0 ? el("ul", { className: "advice" }, ...items) : null,
  );
}
