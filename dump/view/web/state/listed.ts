import { count, middleOf, sizeRange } from "../format.ts";
import type { Listed } from "../payload.ts";
import { isPartFound, search } from "../search.ts";
import { card, div } from "../ui/dom.ts";
import { Table, type Column } from "../ui/table.ts";

export function bytesOf({ size, count }: Listed): number {
  return middleOf(size) * count;
}

export function foundAmong(listed: Listed[]): Listed[] {
  const { part, exact } = search.value;
  if (part === undefined && !exact) return listed;
  return listed.filter((row) =>
    exact?.field === "line" || exact?.field === "operator"
      ? row[exact.field].toLowerCase() === exact.name
      : [row.shape, row.operator, row.line].some(isPartFound),
  );
}

function nameCell({ size, shape, operator, line }: Listed): HTMLElement {
  const [first, ...rest] = [line, shape, operator].filter(Boolean);
  return div(
    "",
    first ? first : `${sizeRange(size)} each`,
    rest.length > 0 ? div("under", rest.join(" · ")) : null,
  );
}

const COLUMNS: Column<Listed>[] = [
  {
    title: "Buffer",
    kind: "name",
    value: ({ line, shape, size }) => line + shape || size[0],
    cell: nameCell,
  },
  {
    title: "Bytes",
    value: bytesOf,
    cell: ({ size, count }) => sizeRange([size[0] * count, size[1] * count]),
  },
  {
    title: "Count",
    value: (row) => row.count,
    cell: (row) => count(row.count),
  },
];

/** A compiler's plan for a function, or a summary by size. */
export function listedCard(listed: Listed[]): HTMLElement | null {
  if (listed.length === 0) return null;
  const table = new Table("Listed buffers", COLUMNS, 1, 20);
  search.watch(() => table.show(foundAmong(listed), "Nothing here matches."));
  return card(
    listed.some(({ shape }) => shape !== "")
      ? "Largest buffers of the compiled function"
      : "Largest holders, by size",
    "As the file lists them, with no addresses.",
    table.element,
  );
}
