import { count, size } from "../format.ts";
import type { Signal } from "../signal.ts";
import { bar, card, div, el } from "../ui/dom.ts";
import { Table, type Column } from "../ui/table.ts";
import { binOf, binStart, LAST_BIN, type Memory } from "./memory.ts";

interface Bin {
  bin: number;
  holes: number;
  bytes: number;
  largest: number;
  /** Of the fullest bin's bytes. */
  fraction: number;
  hasRequest: boolean;
}

function sizesCell({ bin, hasRequest }: Bin): HTMLElement {
  const start = (of: number) => size(binStart(of)).replace(/\.0+/, "");
  const end = bin === LAST_BIN ? "and up" : `to ${start(bin + 1)}`;
  const tag = el("span", { className: "tag" }, "request");
  return el("span", {}, `${start(bin)} ${end} `, hasRequest ? tag : null);
}

const COLUMNS: Column<Bin>[] = [
  {
    title: "Bin",
    minor: true,
    value: ({ bin }) => bin,
    cell: ({ bin }) => String(bin),
  },
  { title: "Sizes", kind: "text", value: ({ bin }) => bin, cell: sizesCell },
  { title: "Holes", value: (b) => b.holes, cell: (b) => count(b.holes) },
  {
    title: "Largest",
    minor: true,
    value: (b) => b.largest,
    cell: (b) => size(b.largest),
  },
  {
    title: "Free",
    kind: "bar",
    value: ({ bytes }) => bytes,
    cell: ({ bytes, fraction, holes }) =>
      div(
        "share",
        div("track", holes > 0 ? bar("hole", fraction) : null),
        el("span", {}, size(bytes)),
      ),
  },
];

function binsOf({ chunks, request }: Memory): Bin[] {
  const bins = Array.from({ length: LAST_BIN + 1 }, (_, bin) => {
    const hasRequest = request !== null && binOf(request) === bin;
    return { bin, holes: 0, bytes: 0, largest: 0, fraction: 0, hasRequest };
  });
  for (const chunk of chunks) {
    if (chunk.kind === "used") continue;
    const bin = bins[binOf(chunk.size)];
    bin.holes++;
    bin.bytes += chunk.size;
    bin.largest = Math.max(bin.largest, chunk.size);
  }
  const fullest = Math.max(1, ...bins.map(({ bytes }) => bytes));
  for (const bin of bins) bin.fraction = bin.bytes / fullest;
  return bins.filter(({ holes, hasRequest }) => holes > 0 || hasRequest);
}

export function holesCard(memory: Signal<Memory>): HTMLElement {
  const table = new Table("Holes", COLUMNS, 0, LAST_BIN + 1);
  memory.watch((shown) => table.show(binsOf(shown), "No chunk is free."));
  return card("Holes by bin", "Free chunks, grouped by size.", table.element);
}
