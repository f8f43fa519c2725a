import { counted } from "../format.ts";
import { interactivePlot, zoomButtons } from "../plot/controls.ts";
import type { Signal } from "../signal.ts";
import { card, changingText, div, key, type Child } from "../ui/dom.ts";
import { MemoryMap } from "./map.ts";
import { knowsPadding, type Memory } from "./memory.ts";

function legendOf({ chunks, complete, blockers, site }: Memory): HTMLElement[] {
  const keys = chunks.some(knowsPadding)
    ? [key("requested", "requested"), key("padding", "padding")]
    : [key("requested", "in use")];
  keys.push(key("free", "free"), key("pending", "pending"));
  keys.push(key("released", complete ? "released" : "not listed"));
  if (blockers.size > 0) keys.push(key("blocker", "blocker"));
  if (site) keys.push(key("site", "where the request would go"));
  return keys;
}

function hintOf({ regions }: Memory): string {
  const held = counted(regions.filter(({ size }) => size > 0).length, "region");
  return `${held}, drawn to scale. A request needs one free stretch within one region.`;
}

export function mapCard(title: Child, memory: Signal<Memory>): HTMLElement {
  const map = new MemoryMap(memory);
  const plot = interactivePlot(map, "map");
  const legend = div("legend");
  memory.watch((shown) => {
    plot.style.height = `${map.height}px`;
    legend.replaceChildren(...legendOf(shown));
  });
  return card(
    title,
    changingText(memory.map(hintOf)),
    div("toolbar", legend, zoomButtons("map", map.x)),
    plot,
  );
}
