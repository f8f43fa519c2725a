// One search serves every table and chart. It is a part of a name, an address,
// or FIELD=NAME for exactly that name.
import type { Owner, Owners } from "./payload.ts";
import { Signal } from "./signal.ts";
import { div, el } from "./ui/dom.ts";

const FIELDS = ["operator", "kind", "line", "module"] as const;
export type Field = (typeof FIELDS)[number];

export function shownName(field: Field, name: string): string {
  if (name !== "") return name;
  return field === "operator" ? "(unnamed)" : `(no ${field})`;
}

interface Search {
  /** In lower case. */
  part?: string;
  exact?: { field: Field; name: string };
  address?: bigint;
}

function parse(typed: string): Search {
  const field = FIELDS.find((name) => typed.startsWith(`${name}=`));
  if (field) return { exact: { field, name: typed.slice(field.length + 1) } };
  const part = typed.trim().toLowerCase();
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

function match({ list, frames, calls }: Owners): Matches {
  const { part, exact } = search.value;
  if (exact) {
    return list.map(
      (owner) => shownName(exact.field, owner[exact.field]) === exact.name,
    );
  }
  if (part === undefined) return null;
  const frameIsFound = frames.label.map(isPartFound);
  const stackIsFound = [false];
  for (let i = 1; i < calls.frame.length; i++) {
    stackIsFound.push(
      stackIsFound[calls.caller[i]] || frameIsFound[calls.frame[i]],
    );
  }
  return list.map(
    ({ operator, kind, line, module, stack }) =>
      stackIsFound[stack] ||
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
