import { holdersCard } from "../holders/card.ts";
import { stacksCard } from "../holders/stacks_card.ts";
import type { Report } from "../payload.ts";
import { Signal } from "../signal.ts";
import { div, notes } from "../ui/dom.ts";
import { accountCard } from "./account.ts";
import { MemoryCards } from "./cards.ts";
import { holdingsOf, memoryOf } from "./memory.ts";
import { reportVerdict } from "./verdict.ts";

const PARTIAL =
  "The file lists only some chunks. The map and the tables show those.";
const NO_CHUNKS =
  "The file lists no chunks, so it has no map and cannot show who holds the memory.";

export function stateView(report: Report): HTMLElement {
  const subject = [report.origin, report.allocator].filter(Boolean).join(" · ");
  const verdict = reportVerdict(report, subject);
  const memory = new Signal(memoryOf(report));
  if (memory.value.chunks.length === 0) {
    return report.complete
      ? verdict
      : div(
          "stack",
          div("columns", verdict, accountCard(report)),
          ...notes([NO_CHUNKS]),
        );
  }
  const holdings = memory.map(holdingsOf);
  return div(
    "stack",
    ...notes(report.complete ? [] : [PARTIAL]),
    div(
      "columns",
      verdict,
      holdersCard("Chunks in use. Choose a name to find it.", holdings),
    ),
    div("columns", accountCard(report), stacksCard(holdings)),
    new MemoryCards("Map of memory", memory).element,
  );
}
