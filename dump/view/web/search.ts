// One search serves every table and chart. It is a part of a name, an address,
// or FIELD=NAME for exactly that name.
import { count, counted } from "./format.ts";
import type { Owner, Owners } from "./payload.ts";
import { Signal } from "./signal.ts";
import { div, el } from "./ui/dom.ts";

const FIELDS = ["operator", "kind", "line", "module"] as const;
export type Field = (typeof FIELDS)[number];

export function shownName(field: Field, name: string): string {
  if (name !== "") return name;
  return field === "operator" ? "(unnamed)" : `(no ${field})`;
}

/** Spaces around a name and its letter case do not count. */
function folded(text: string): string {
  return text.trim().toLowerCase();
}

/** Its texts are folded. */
interface Search {
  part?: string;
  exact?: { field: Field; name: string };
  address?: bigint;
}

function parse(typed: string): Search {
  const part = folded(typed);
  const [, before, name] = /^(\w+)\s*=\s*(.*)$/s.exec(part) ?? [];
  const field = FIELDS.find((known) => known === before);
  if (field) return { exact: { field, name } };
  // TensorFlow's logs leave out the "0x".
  if (/^(0x[\da-f]+|[\da-f]{9,16})$/.test(part)) {
    return { address: BigInt(`0x${part.replace("0x", "")}`) };
  }
  return part === "" ? {} : { part };
}

const query = new Signal("");
export const search = query.map(parse);

/** For each owner, whether the search finds it. Null if it looks for none. */
export type Matches = boolean[] | null;

export function isPartFound(text: string): boolean {
  const { part } = search.value;
  return part !== undefined && text.toLowerCase().includes(part);
}

/** For each call, whether it or any of its callers has such a frame. */
function stacksWith(
  { frames, calls }: Owners,
  isFound: (label: string) => boolean,
): boolean[] {
  const frameIsFound = frames.label.map(isFound);
  const found = [false];
  for (let i = 1; i < calls.frame.length; i++) {
    found.push(found[calls.caller[i]] || frameIsFound[calls.frame[i]]);
  }
  return found;
}

function match(owners: Owners): Matches {
  const { part, exact } = search.value;
  if (exact) {
    const { field, name } = exact;
    // A snapshot names a buffer after a line of Python, and has the operator,
    // such as aten::linear, as a frame that is no such line.
    const isOperator = field === "operator" && !/:\d+ /.test(name);
    const inStack = stacksWith(owners, (l) => isOperator && folded(l) === name);
    return owners.list.map(
      (owner) =>
        inStack[owner.stack] || folded(shownName(field, owner[field])) === name,
    );
  }
  if (part === undefined) return null;
  const inStack = stacksWith(owners, isPartFound);
  return owners.list.map(
    ({ operator, kind, line, module, stack }) =>
      inStack[stack] ||
      [shownName("operator", operator), kind, line, module].some(isPartFound),
  );
}

const latest = new WeakMap<Owners, [Search, Matches]>();

export function matchesOf(owners: Owners): Matches {
  let entry = latest.get(owners);
  if (entry?.[0] !== search.value) {
    entry = [search.value, match(owners)];
    latest.set(owners, entry);
  }
  return entry[1];
}

/** What a tab shows. */
export interface View {
  element: HTMLElement;
  /** How much the search finds in it. Empty if there is nothing to say. */
  found: () => string;
}

/** "Found 2 of 5 chunks, 3.00 MiB" */
export function finding(
  found: number,
  all: number,
  noun: string,
  amount: string,
): string {
  const text = `Found ${count(found)} of ${counted(all, noun)}`;
  return found === 0 ? text : `${text}, ${amount}`;
}

export function searchBox(): HTMLElement {
  const input = el("input", {
    type: "search",
    placeholder: "Name, frame or address  ( / )",
    ariaLabel: "Search",
    oninput: () => (query.value = input.value),
  });
  query.watch((text) => (input.value = text));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
  return input;
}

function markIfChosen(button: HTMLElement): void {
  button.ariaPressed = String(button.dataset.query === query.value);
}

query.watch(() => {
  document.querySelectorAll<HTMLElement>("[data-query]").forEach(markIfChosen);
});

/** A name that selects exactly its own buffers when pressed. */
export function nameButton(field: Field, name: string): HTMLElement {
  const text = `${field}=${shownName(field, name)}`;
  const onclick = () => (query.value = query.value === text ? "" : text);
  const button = el(
    "button",
    { className: "name", onclick },
    shownName(field, name),
  );
  button.dataset.query = button.dataset.key = text;
  markIfChosen(button);
  return button;
}

/** The field that names an owner best: the user's line, where there is one. */
function bestField(owner: Owner): Field {
  return owner.line === "" ? "operator" : "line";
}

export function ownerName(owner: Owner): string {
  return shownName(bestField(owner), owner[bestField(owner)]);
}

export function ownerCell(owner: Owner): HTMLElement {
  const about = [owner.kind, owner.call].filter(Boolean).join(" · ");
  return div(
    "",
    nameButton(bestField(owner), owner[bestField(owner)]),
    about === "" ? null : div("under", about),
  );
}
