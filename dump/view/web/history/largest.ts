import { count, size } from "../format.ts";
import { ownerCell, ownerName, type Matches } from "../search.ts";
import type { Signal } from "../signal.ts";
import { button, card } from "../ui/dom.ts";
import { Table, type Column } from "../ui/table.ts";
import { NEVER, type Buffers } from "./buffers.ts";

const MOST = 100;

/** In time linear in the buffers. Of equals, the earliest. */
function largest({ history }: Buffers, matches: Matches): number[] {
  const { bytes, owner } = history.buffers;
  const best = (list: number[]) =>
    list.sort((a, b) => bytes[b] - bytes[a]).slice(0, MOST);
  let kept: number[] = [];
  let least = 0;
  for (let i = 0; i < bytes.length; i++) {
    if (bytes[i] <= least || matches?.[owner[i]] === false) continue;
    if (kept.push(i) < 4 * MOST) continue;
    kept = best(kept);
    least = bytes[kept[MOST - 1]];
  }
  return best(kept);
}

export function largestCard(
  buffers: Buffers,
  matches: Signal<Matches>,
  reveal: (buffer: number) => void,
): HTMLElement {
  const { born, freed, history } = buffers;
  const { bytes, owner } = history.buffers;
  const ownerOf = (i: number) => history.owners.list[owner[i]];
  const bornCell = (i: number) => {
    const link = button(
      `event ${count(born[i])}`,
      () => reveal(i),
      `Show buffer ${buffers.idOf(i)} on the map`,
    );
    link.className = "link";
    return link;
  };
  const columns: Column<number>[] = [
    {
      title: "Owner",
      kind: "name",
      value: (i) => ownerName(ownerOf(i)).toLowerCase(),
      cell: (i) => ownerCell(ownerOf(i)),
    },
    { title: "Size", value: (i) => bytes[i], cell: (i) => size(bytes[i]) },
    { title: "Allocated", value: (i) => born[i], cell: bornCell },
    {
      title: "Freed",
      minor: true,
      value: (i) => freed[i],
      cell: (i) => (freed[i] === NEVER ? "never" : `event ${count(freed[i])}`),
    },
  ];
  const table = new Table("Largest buffers", columns, 1, 20);
  table.element.classList.add("steady");
  matches.watch((found) => table.show(largest(buffers, found), "None."));
  return card(
    "Largest buffers",
    "Of the whole history. Choose an event to go there.",
    table.element,
  );
}
