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
  text.watch((value) => span.replaceChildren(...prose(value)));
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

/** A sentence of the command's, which puts code between backticks. */
export function prose(text: string): (Node | string)[] {
  return text
    .split(/`([^`]+)`/)
    .map((part, i) => (i % 2 === 0 ? part : el("code", {}, part)));
}

export function paragraphs(className: string, texts: string[]): HTMLElement[] {
  return texts
    .filter((text) => text !== "")
    .map((text) => el("p", { className }, ...prose(text)));
}

export function notes(texts: string[]): HTMLElement[] {
  return paragraphs("note", texts);
}

/** Buttons of which one is pressed, and `chosen` says which. */
export function choices<T>(
  chosen: Signal<T>,
  options: [value: T, text: string][],
): HTMLElement[] {
  return options.map(([value, text]) => {
    const choice = button(text, () => (chosen.value = value));
    chosen.watch((now) => (choice.ariaPressed = String(now === value)));
    return choice;
  });
}

/**
 * Runs `change`, which replaces what is in `parent`. The focus goes to the new
 * element with the old one's `data-key`, or else to `parent`.
 */
export function keepingFocus(parent: HTMLElement, change: () => void): void {
  const focused = document.activeElement;
  if (!(focused instanceof HTMLElement && parent.contains(focused))) {
    change();
    return;
  }
  const { key } = focused.dataset;
  const alike = () =>
    [...parent.querySelectorAll<HTMLElement>("[data-key]")].filter(
      (element) => element.dataset.key === key,
    );
  const place = alike().indexOf(focused);
  change();
  if (focused.isConnected) return;
  parent.tabIndex = -1;
  (alike().at(place) ?? alike().at(0) ?? parent).focus({ preventScroll: true });
}
