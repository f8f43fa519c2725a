import { operatorName, size } from "../format.ts";
import type { Chunk } from "../payload.ts";
import { isFound, operatorButton, query } from "../search.ts";
import type { Signal } from "../signal.ts";
import { card, changingText } from "../ui/dom.ts";
import { Table, type Column } from "../ui/table.ts";
import { addressOf, knowsPadding, paddingOf, type Memory } from "./memory.ts";

function columnsOf(memory: Signal<Memory>): Column<Chunk>[] {
  const nameOf = (chunk: Chunk) => memory.value.names[chunk.name];
  const regionOf = (chunk: Chunk) => memory.value.regions[chunk.region];
  return [
    {
      title: "Operator",
      kind: "name",
      value: (chunk) => operatorName(nameOf(chunk)).toLowerCase(),
      cell: (chunk) => operatorButton(nameOf(chunk)),
    },
    { title: "Size", value: (c) => c.size, cell: (c) => size(c.size) },
    {
      title: "Padding",
      value: paddingOf,
      cell: (c) => (knowsPadding(c) ? size(paddingOf(c)) : "unknown"),
    },
    {
      title: "Address",
      value: (chunk) => Number(regionOf(chunk).address) + chunk.offset,
      cell: (chunk) => addressOf(regionOf(chunk), chunk.offset),
    },
  ];
}

function hintOf({ blockers }: Memory): string {
  if (blockers.size === 0) return "";
  const total = [...blockers].reduce((sum, chunk) => sum + chunk.size, 0);
  return `Without these ${size(total)}, the request would have fitted.`;
}

/** Lists the blockers if there are any, else all the chunks in use. */
export function chunksCard(memory: Signal<Memory>): HTMLElement {
  const table = new Table("Chunks", columnsOf(memory), 1, 8);
  const show = () => {
    const { blockers, chunks, names } = memory.value;
    const rows = (blockers.size > 0 ? [...blockers] : chunks).filter(
      ({ kind, name }) => kind === "used" && isFound(names[name]),
    );
    table.show(rows, "None.");
  };
  memory.watch(show);
  query.watch(show);
  const title = memory.map(({ blockers }): string =>
    blockers.size > 0 ? "Blockers" : "Chunks in use",
  );
  return card(
    changingText(title),
    changingText(memory.map(hintOf)),
    table.element,
  );
}
