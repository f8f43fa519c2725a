import { sizeRange } from "../format.ts";
import type { ByteRange, KindDetail, Report, Words } from "../payload.ts";
import {
  definitions,
  div,
  el,
  paragraphs,
  prose,
  type Child,
} from "../ui/dom.ts";

export type Tile = [term: string, value: string];

/** The parts of the account in which a request might have found room. */
const ROOM = ["idle", "graph_pools", "free"];

function figureTiles({ figures, account }: Report): Tile[] {
  const all: [string, ByteRange | null][] = [
    ["Request", figures.request],
    ["In use", figures.inUse],
    ["Padding", figures.padding],
    ...account.rows
      .filter(({ part }) => ROOM.includes(part))
      .map(({ label, bytes }): [string, ByteRange] => [
        label[0].toUpperCase() + label.slice(1),
        bytes,
      ]),
    figures.largestUsable
      ? ["Largest usable piece", figures.largestUsable]
      : ["Largest piece", figures.largestFree],
    ["Limit", figures.limit],
  ];
  return all.flatMap(([term, range]) =>
    range ? [[term, sizeRange(range)]] : [],
  );
}

export function verdictCard(
  tone: "failed" | "fine" | "",
  title: string,
  subject: string,
  ...children: Child[]
): HTMLElement {
  return el(
    "section",
    { className: `card verdict ${tone}` },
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

export function adviceList({ advice, ruled_out }: Words): Child[] {
  const ruledOut = paragraphs("hint ruled-out", [ruled_out ?? ""]);
  if (advice.length === 0) return ruledOut;
  const items = advice.map((text) => el("li", {}, ...prose(text)));
  return [
    el("h3", {}, "What to try"),
    el("ul", { className: "advice" }, ...items),
    ...ruledOut,
  ];
}

export function reportVerdict(
  report: Report,
  subject: string,
  ...moreTiles: Tile[]
): HTMLElement {
  const { verdict, failedOperator, failedLine } = report;
  const line = failedOperator.startsWith(`${failedLine} `) ? "" : failedLine;
  const askers = [failedOperator, line].filter(Boolean).join(", under ");
  const asker = askers === "" ? null : ` The request came from ${askers}.`;
  return verdictCard(
    verdict === "none" ? "fine" : "failed",
    report.title,
    subject,
    el(
      "p",
      {},
      el("span", { className: "headline" }, ...prose(report.headline)),
      asker,
    ),
    ...kindDetails(report.kindDetails),
    definitions("tiles", [...figureTiles(report), ...moreTiles]),
    ...adviceList(report),
  );
}
