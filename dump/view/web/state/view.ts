import type { Report } from "../payload.ts";
import { Signal } from "../signal.ts";
import { div, notes } from "../ui/dom.ts";
import { chunksCard } from "./chunks.ts";
import { holesCard } from "./holes.ts";
import { mapCard } from "./map_card.ts";
import { memoryOf } from "./memory.ts";
import { operatorsCard } from "./operators.ts";
import { totalsCard } from "./totals.ts";
import { reportVerdict } from "./verdict.ts";

const PARTIAL =
  "The file lists only some chunks. The map and the tables show those.";

const UNNAMED = "The file names none, so chunks are grouped by size.";

export function stateView(report: Report): HTMLElement {
  const verdict = reportVerdict(report, report.allocator ?? "");
  const memory = new Signal(memoryOf(report));
  if (memory.value.chunks.length === 0) {
    return div(
      "stack",
      verdict,
      report.complete ? null : totalsCard(report.figures),
    );
  }
  const named = report.names.some((name) => name !== "");
  return div(
    "stack",
    ...notes(report.complete ? [] : [PARTIAL]),
    div(
      "columns",
      verdict,
      operatorsCard(named ? "Choose one to find it." : UNNAMED, memory),
    ),
    mapCard("Map of memory", memory),
    div("columns", holesCard(memory), chunksCard(memory)),
  );
}
