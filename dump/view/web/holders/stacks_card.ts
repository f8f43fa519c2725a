import { counted, size } from "../format.ts";
import { isPartFound, matchesOf, search } from "../search.ts";
import type { Signal } from "../signal.ts";
import { bar, card, div, el, keepingFocus } from "../ui/dom.ts";
import { foundIn, totalOf, type Holdings } from "./holding.ts";
import { stackTree, type Branch } from "./stack_tree.ts";

const MOST_ROWS = 400;
const DEEPEST_INDENT = 10;
/** A branch with this much of the bytes that have stacks starts open. */
const OPEN_SHARE = 0.15;

type Row = [branch: Branch, depth: number, isOpen: boolean];

function leadsToFound(roots: Branch[]): Set<Branch> {
  const all = [...roots];
  for (const branch of all) for (const next of branch.branches) all.push(next);
  const leading = new Set<Branch>();
  for (const branch of all.reverse()) {
    if (branch.branches.some((next) => next.isFound || leading.has(next)))
      leading.add(branch);
  }
  return leading;
}

/** Only a parting indents, or deep stacks would run off the side. */
function rowsOf(roots: Branch[], isOpen: (branch: Branch) => boolean): Row[] {
  const rows: Row[] = [];
  const todo = roots.map((root): [Branch, number] => [root, 0]).reverse();
  const children = new Set(roots.length > 1 ? roots : []);
  for (let next = todo.pop(); next; next = todo.pop()) {
    const [branch, depth] = next;
    const { branches } = branch;
    rows.push([branch, depth, isOpen(branch)]);
    if (!isOpen(branch)) continue;
    const indents = branches.length > 1 || children.has(branch);
    for (const child of branches.toReversed()) {
      if (branches.length > 1) children.add(child);
      todo.push([child, depth + Number(indents)]);
    }
  }
  return rows;
}

function rowElement(
  [branch, depth, isOpen]: Row,
  total: number,
  toggle: () => void,
): HTMLElement {
  const label = el(
    branch.isFound ? "mark" : "span",
    { className: branch.isUsers ? "users" : "" },
    branch.label,
  );
  const frame =
    branch.branches.length === 0
      ? div("frame", label)
      : el(
          "button",
          { className: "frame", ariaExpanded: String(isOpen), onclick: toggle },
          label,
        );
  frame.dataset.key = String(branch.call);
  frame.style.marginLeft = `${10 * Math.min(depth, DEEPEST_INDENT)}px`;
  return el(
    "li",
    {},
    frame,
    el("span", { className: "bytes" }, size(branch.bytes)),
    div("track", bar("requested", branch.bytes / total)),
  );
}

/** Null if the file has no stacks. */
export function stacksCard(holdings: Signal<Holdings>): HTMLElement | null {
  if (holdings.value.owners.calls.frame.length <= 1) return null;
  const list = el("ul", { className: "stacks steady", ariaLabel: "Stacks" });
  const toggled = new Map<number, boolean>();

  function show(): void {
    const { owners } = holdings.value;
    const found = foundIn(holdings.value);
    const total = Math.max(1, totalOf(found));
    const roots = stackTree(owners, found, isPartFound);
    const leading = leadsToFound(roots);
    const known = total - (roots.find(({ call }) => call === 0)?.bytes ?? 0);
    const startsOpen = (branch: Branch) =>
      leading.size > 0
        ? leading.has(branch)
        : branch.bytes >= OPEN_SHARE * known;
    const rows = rowsOf(
      roots,
      (branch) => toggled.get(branch.call) ?? startsOpen(branch),
    );
    const elements = rows.slice(0, MOST_ROWS).map((row) =>
      rowElement(row, total, () => {
        toggled.set(row[0].call, !row[2]);
        show();
      }),
    );
    const hidden = rows.length - elements.length;
    const ifEmpty = matchesOf(owners)
      ? "No stack here matches."
      : "Nothing is in use.";
    const remark =
      hidden > 0
        ? `Close a branch or search to see ${counted(hidden, "more row")}.`
        : ifEmpty;
    if (hidden > 0 || rows.length === 0)
      elements.push(el("li", { className: "hint" }, remark));
    keepingFocus(list, () => list.replaceChildren(...elements));
  }

  search.watch(() => {
    toggled.clear();
    show();
  });
  holdings.watch(show);
  return card("Stacks", "Outermost call first. Your own code is bold.", list);
}
