import type { Signal } from "../signal.ts";

export type Child = Node | string | null;

/** Makes an element. Strings become text nodes, never markup. */
export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null));
  return element;
}

export function div(className: string, ...children: Child[]): HTMLElement {
  return el("div", { className }, ...children);
}

export function button(
  text: string,
  onclick: () => void,
  label = text,
): HTMLButtonElement {
  return el("button", { onclick, ariaLabel: label, title: label }, text);
}

export function changingText(text: Signal<string>): HTMLElement {
  const span = el("span");
  text.watch((value) => (span.textContent = value));
  return span;
}

export function card(
  title: Child,
  hint: Child,
  ...children: Child[]
): HTMLElement {
  return el(
    "section",
    { className: "card" },
    el("header", {}, el("h2", {}, title), el("p", { className: "hint" }, hint)),
    ...children,
  );
}

/** Terms and their values. */
export function definitions(
  className: string,
  rows: [string, string][],
): HTMLElement {
  const entries = rows.map(([term, value]) =>
    el("div", {}, el("dt", {}, term), el("dd", {}, value)),
  );
  return el("dl", { className }, ...entries);
}

/** A bar `fraction` of its parent wide, coloured by its class. */
export function bar(className: string, fraction: number): HTMLElement {
  const element = div(`bar ${className}`);
  element.style.width = `${100 * fraction}%`;
  return element;
}

/** A legend's entry. `swatch` is the class that colours its square. */
export function key(swatch: string, label: Child): HTMLElement {
  return div("key", div(`swatch ${swatch}`), label);
}

export function notes(texts: string[]): HTMLElement[] {
  return texts.map((text) => el("p", { className: "note" }, text));
}
