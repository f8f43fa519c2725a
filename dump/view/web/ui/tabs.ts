import type { Signal } from "../signal.ts";
import { choices, el } from "./dom.ts";

/** More buttons than this would push the answer off the screen. */
const MOST_BUTTONS = 8;

/** Chooses among `titles`. Null if there is no choice. */
export function tabBar(
  titles: string[],
  chosen: Signal<number>,
): HTMLElement | null {
  if (titles.length === 1) return null;
  const nav = el("nav", { ariaLabel: "Contents" });
  if (titles.length <= MOST_BUTTONS) {
    nav.append(...choices(chosen, [...titles.entries()]));
    return nav;
  }
  const list = el("select", {
    ariaLabel: "Contents",
    onchange: () => (chosen.value = list.selectedIndex),
  });
  for (const title of titles) list.append(el("option", {}, title));
  list.selectedIndex = chosen.value;
  nav.append(list, `${titles.length} in all`);
  return nav;
}
