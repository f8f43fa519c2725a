import { Signal } from "../signal.ts";
import { button, div, el } from "./dom.ts";

export interface Tab {
  title: string;
  build: () => HTMLElement;
}

/** Shows one tab at a time, built when first chosen. */
export function tabbed(tabs: Tab[], first: number): HTMLElement {
  if (tabs.length === 1) return tabs[0].build();
  const chosen = new Signal(first);
  const buttons = tabs.map(({ title }, i) =>
    button(title, () => (chosen.value = i)),
  );
  const built = new Map<number, HTMLElement>();
  const panel = div("");
  chosen.watch((index) => {
    buttons.forEach((tab, i) => (tab.ariaPressed = String(i === index)));
    const view = built.get(index) ?? tabs[index].build();
    built.set(index, view);
    panel.replaceChildren(view);
  });
  return div("stack", el("nav", { ariaLabel: "Contents" }, ...buttons), panel);
}
