import { count, percent, size } from "../format.ts";
import type { Owners } from "../payload.ts";
import { nameButton, search, type Field } from "../search.ts";
import { Signal } from "../signal.ts";
import {
  bar,
  card,
  choices,
  div,
  el,
  paragraphs,
  type Child,
} from "../ui/dom.ts";
import { Table, type Column } from "../ui/table.ts";
import { foundIn, totalOf, type Holdings } from "./holding.ts";
import { kindsBar } from "./kinds.ts";

type Grouping = Field | "size";

interface Holder {
  /** A number if the row is the buffers of one size. */
  name: string | number;
  bytes: number;
  share: number;
  count: number;
  padding: number | null;
  leaked: number;
  /** The bytes under each of a line's library calls. */
  calls: Map<string, number>;
}

const FIRST_ROWS = 20;

function groupingsOf({ list }: Owners): Grouping[] {
  const fields = (["line", "module", "operator"] as const).filter((field) =>
    list.some((owner) => owner[field] !== ""),
  );
  return [...fields, "size"];
}

function holdersOf(holdings: Holdings, grouping: Grouping): Holder[] {
  // The other rows stay when one is chosen, so that the next can be.
  const keepsAll = search.value.exact?.field === grouping;
  const total = totalOf(holdings.list);
  const holders = new Map<string | number, Holder>();
  for (const holding of keepsAll ? holdings.list : foundIn(holdings)) {
    const { bytes, padding } = holding;
    const owner = holdings.owners.list[holding.owner];
    const name = grouping === "size" ? bytes : owner[grouping];
    let holder = holders.get(name);
    if (!holder) {
      holder = {
        name,
        bytes: 0,
        share: 0,
        count: 0,
        padding: null,
        leaked: 0,
        calls: new Map(),
      };
      holders.set(name, holder);
    }
    holder.bytes += bytes;
    holder.share = holder.bytes / Math.max(1, total);
    holder.count++;
    if (padding !== null) holder.padding = (holder.padding ?? 0) + padding;
    if (owner.leaked) holder.leaked += bytes;
    if (grouping === "line" && owner.call !== "") {
      holder.calls.set(owner.call, (holder.calls.get(owner.call) ?? 0) + bytes);
    }
  }
  return [...holders.values()];
}

function nameCell({ name, leaked, calls }: Holder, grouping: Grouping): Child {
  if (grouping === "size") return `${size(Number(name))} each`;
  const call = [...calls].sort((a, b) => b[1] - a[1]).at(0);
  return div(
    "",
    nameButton(grouping, String(name)),
    leaked > 0
      ? el("span", { className: "tag leak" }, `${size(leaked)} leaked`)
      : null,
    call ? div("under", `${size(call[1])} in ${call[0]}`) : null,
  );
}

function columnsOf(grouping: Signal<Grouping>): Column<Holder>[] {
  return [
    {
      title: "",
      kind: "name",
      value: ({ name }) =>
        typeof name === "number" ? name : name.toLowerCase(),
      cell: (holder) => nameCell(holder, grouping.value),
    },
    { title: "Bytes", value: (h) => h.bytes, cell: (h) => size(h.bytes) },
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
    {
      title: "Count",
      minor: true,
      value: (h) => h.count,
      cell: (h) => count(h.count),
    },
    {
      title: "Padding",
      minor: true,
      value: ({ padding }) => padding ?? -1,
      cell: ({ padding }) => (padding === null ? "unknown" : size(padding)),
    },
  ];
}

export function holdersCard(
  when: Child,
  holdings: Signal<Holdings>,
): HTMLElement {
  const { owners } = holdings.value;
  const groupings = groupingsOf(owners);
  const grouping = new Signal(groupings[0]);
  const table = new Table("Holders", columnsOf(grouping), 1, FIRST_ROWS);
  table.element.classList.add("steady");
  const show = () =>
    table.show(
      holdersOf(holdings.value, grouping.value),
      holdings.value.list.length > 0
        ? "Nothing here matches."
        : "Nothing is in use.",
    );
  grouping.watch((by) => table.retitle(0, by[0].toUpperCase() + by.slice(1)));
  for (const input of [holdings, grouping, search]) input.watch(show);
  const options = groupings.map((by): [Grouping, string] => [by, `by ${by}`]);
  return card(
    "Who holds the memory",
    el("span", { className: "when" }, when),
    kindsBar(holdings),
    groupings.length > 1 ? div("choices", ...choices(grouping, options)) : null,
    table.element,
    ...paragraphs("hint", [owners.hint]),
  );
}
