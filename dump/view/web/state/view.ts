import { size } from "../format.ts";
import { holdersCard } from "../holders/card.ts";
import { foundIn, totalOf } from "../holders/holding.ts";
import { stacksCard } from "../holders/stacks_card.ts";
import type { Report } from "../payload.ts";
import { finding, matchesOf, search, type View } from "../search.ts";
import { Signal } from "../signal.ts";
import { div, notes } from "../ui/dom.ts";
import { accountCard } from "./account.ts";
import { MemoryCards } from "./cards.ts";
import { bytesOf, foundAmong, listedCard } from "./listed.ts";
import { chunkAt, holdingsOf, memoryOf, type Memory } from "./memory.ts";
import { reportVerdict } from "./verdict.ts";

const PARTIAL =
  "The file lists only some chunks. The map and the tables show those.";
const NO_CHUNKS =
  "The file lists no chunks, so it has no map and cannot show who holds the memory.";

function foundChunks(memory: Memory): string {
  const { address } = search.value;
  if (address !== undefined) {
    return `${chunkAt(memory, address) ? "One" : "No"} chunk holds this address`;
  }
  if (!matchesOf(memory.owners)) return "";
  const holdings = holdingsOf(memory);
  const found = foundIn(holdings);
  const all = holdings.list.length;
  return finding(found.length, all, "live chunk", size(totalOf(found)));
}

function withoutChunks(report: Report, verdict: HTMLElement): View {
  const { complete, listed, owners } = report;
  const cards = complete ? [] : [listedCard(listed), accountCard(report)];
  return {
    element: div(
      "stack",
      div("columns", verdict, ...cards),
      ...notes(complete || listed.length > 0 ? [] : [NO_CHUNKS]),
    ),
    found: () => {
      if (!matchesOf(owners)) return "";
      const found = foundAmong(listed);
      const bytes = found.reduce((sum, row) => sum + bytesOf(row), 0);
      return finding(found.length, listed.length, "row", size(bytes));
    },
  };
}

export function stateView(report: Report): View {
  const subject = [report.origin, report.allocator].filter(Boolean).join(" · ");
  const verdict = reportVerdict(report, subject);
  const memory = new Signal(memoryOf(report));
  if (memory.value.chunks.length === 0) return withoutChunks(report, verdict);
  const holdings = memory.map(holdingsOf);
  const element = div(
    "stack",
    ...notes(report.complete ? [] : [PARTIAL]),
    div(
      "columns",
      verdict,
      holdersCard("Chunks in use. Choose a name to find it.", holdings),
    ),
    div(
      "columns",
      accountCard(report),
      report.complete ? null : listedCard(report.listed),
      stacksCard(holdings),
    ),
    new MemoryCards("Map of memory", memory).element,
  );
  return { element, found: () => foundChunks(memory.value) };
}
