import { operatorName } from "./format.ts";
import { Signal } from "./signal.ts";
import { el } from "./ui/dom.ts";

export const query = new Signal("");

const needle = query.map((text) => text.trim().toLowerCase());

/** True of every name while there is no query. */
export function isFound(name: string): boolean {
  const text = needle.value;
  return text === "" || operatorName(name).toLowerCase().includes(text);
}

/** For each name, whether the query finds it. Null while there is no query. */
export type Matches = boolean[] | null;

export function matchesOf(names: string[]): Signal<Matches> {
  return needle.map((text) => (text === "" ? null : names.map(isFound)));
}

export function searchBox(): HTMLElement {
  const input = el("input", {
    type: "search",
    placeholder: "Search operators  ( / )",
    ariaLabel: "Search operators",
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

/** An operator's name that searches for it when pressed. */
export function operatorButton(name: string): HTMLElement {
  const text = operatorName(name);
  return el(
    "button",
    {
      className: "name",
      title: text,
      onclick: () => (query.value = query.value === text ? "" : text),
    },
    text,
  );
}
