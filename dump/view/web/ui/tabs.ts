import { Signal } from "../signal.ts";
import { choices, div, el } from "./dom.ts";

export interface Tab {
  title: string;
  build: () => HTMLElement;
}

/** Shows one tab at a time, built when first chosen. */
export function tabbed(tabs: Tab[], first: number): HTMLElement {
  if (tabs.length === 1) return tabs[0].build();
  const chosen = new Signal(first);
  const buttons = choices(
    chosen,
    tabs.map(({ title }, i) => [i, title]),
  );
  const built = new Map<number, HTMLElement>();
  const panel = div("");
  chosen.watch((index) => {
    const view = built.get(index) ?? tabs[index].build();
    built.set(index, view);
    panel.replaceChildren(view);
  });
  return div("stack", el("nav", { ariaLabel: "Contents" }, ...buttons), panel);
}
