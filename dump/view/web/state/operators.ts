import { count, operatorName, percent, size } from "../format.ts";
import { isFound, operatorButton, query } from "../search.ts";
import type { Signal } from "../signal.ts";
import { bar, card, div, el, type Child } from "../ui/dom.ts";
import { Table, type Column } from "../ui/table.ts";
import { knowsPadding, paddingOf, type Memory } from "./memory.ts";

interface Holder {
  name: string;
  bytes: number;
  share: number;
  chunks: number;
  padding: number | null;
  /** Set if the row is the chunks of one rounded size. */
  each: number | null;
}

const COLUMNS: Column<Holder>[] = [
  {
    title: "Operator",
    kind: "name",
    value: ({ name, each }) => each ?? operatorName(name).toLowerCase(),
    cell: ({ name, each }) =>
      each === null
        ? operatorButton(name)
        : `${operatorName(name)}, ${size(each)} each`,
  },
  { title: "In use", value: (h) => h.bytes, cell: (h) => size(h.bytes) },
  {
    title: "Share",
    kind: "bar",
    value: ({ share }) => share,
    cell: ({ share }) =>
      div(
        "share",
        div("track", bar("requested", share)),
        el("span", {}, percent(share)),
      ),
  },
  { title: "Chunks", value: (h) => h.chunks, cell: (h) => count(h.chunks) },
  {
    title: "Padding",
    value: ({ padding }) => padding ?? -1,
    cell: ({ padding }) => (padding === null ? "unknown" : size(padding)),
  },
];

/** By size, if nothing has a name. */
function holdersOf({ chunks, names }: Memory): Holder[] {
  const used = chunks.filter(({ kind }) => kind === "used");
  const total = used.reduce((sum, chunk) => sum + chunk.size, 0);
  const bySize = used.every(({ name }) => names[name] === "");
  const holders = new Map<number | string, Holder>();
  for (const chunk of used) {
    const key = bySize ? size(chunk.size) : chunk.name;
    const holder = holders.get(key) ?? {
      name: names[chunk.name],
      bytes: 0,
      share: 0,
      chunks: 0,
      padding: null,
      each: bySize ? chunk.size : null,
    };
    holder.bytes += chunk.size;
    holder.share = holder.bytes / total;
    holder.chunks++;
    if (knowsPadding(chunk)) {
      holder.padding = (holder.padding ?? 0) + paddingOf(chunk);
    }
    holders.set(key, holder);
  }
  return [...holders.values()];
}

export function operatorsCard(
  hint: Child,
  memory: Signal<Memory>,
): HTMLElement {
  const table = new Table("Operators", COLUMNS, 1, 7);
  const holders = memory.map(holdersOf);
  const show = () =>
    table.show(
      holders.value.filter(({ name }) => isFound(name)),
      holders.value.length > 0
        ? "No operator here matches."
        : "No chunk is in use.",
    );
  holders.watch(show);
  query.watch(show);
  return card("Operators that hold the most", hint, table.element);
}
