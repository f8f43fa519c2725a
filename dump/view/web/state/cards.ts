import { counted } from "../format.ts";
import { kindColour } from "../holders/kinds.ts";
import type { Extent } from "../payload.ts";
import { interactivePlot, zoomButtons } from "../plot/controls.ts";
import { search } from "../search.ts";
import type { Signal } from "../signal.ts";
import { card, changingText, div, key, type Child } from "../ui/dom.ts";
import { chunksCard } from "./chunks.ts";
import { KIND_NAMES } from "./details.ts";
import { holesCard } from "./holes.ts";
import { MemoryMap } from "./map.ts";
import { chunkAt, knowsPadding, type Memory } from "./memory.ts";

function legendOf(memory: Memory): HTMLElement[] {
  const { owners, chunks, complete, blockers, site } = memory;
  const hasPadding = chunks.some(knowsPadding);
  const keys = owners.kinds.map((kind) => key(kindColour(kind), kind));
  if (keys.length === 0)
    keys.push(key("requested", hasPadding ? "requested" : "in use"));
  if (hasPadding) keys.push(key("padding", "padding"));
  keys.push(key("free", "free"), key("pending", "pending"));
  for (const kind of ["other-stream", "other-pool"] as const) {
    if (chunks.some((chunk) => chunk.kind === kind))
      keys.push(key(kind, KIND_NAMES[kind]));
  }
  keys.push(key("released", complete ? "released" : "not listed"));
  if (blockers.size > 0) keys.push(key("blocker", "blocker"));
  if (site) keys.push(key("site", "where the request would go"));
  return keys;
}

function hintOf({ regions }: Memory): string {
  if (regions.some(({ guessed }) => guessed)) {
    return "The chunks that the file lists, drawn to scale at their addresses. Where regions begin and end is not known.";
  }
  const held = counted(regions.filter(({ size }) => size > 0).length, "region");
  return `${held}, drawn to scale. A request needs one free stretch within one region.`;
}

/** The map and the tables of one state. */
export class MemoryCards {
  readonly element: HTMLElement;
  readonly #map: MemoryMap;
  readonly #plot: HTMLElement;

  constructor(title: Child, memory: Signal<Memory>) {
    const map = (this.#map = new MemoryMap(memory));
    const plot = (this.#plot = interactivePlot(map, "map"));
    const legend = div("legend");
    memory.watch((shown) => {
      plot.style.height = `${map.height}px`;
      legend.replaceChildren(...legendOf(shown));
      map.mark(null);
    });
    search.watch(({ address }) => {
      const chunk =
        address === undefined ? undefined : chunkAt(memory.value, address);
      if (chunk) this.reveal(chunk);
    });
    this.element = div(
      "stack",
      card(
        title,
        changingText(memory.map(hintOf)),
        div("toolbar", legend, zoomButtons("map", map.x)),
        plot,
      ),
      div(
        "columns",
        holesCard(memory),
        chunksCard(memory, (chunk) => this.reveal(chunk)),
      ),
    );
  }

  /** Zooms the map to `extent`, marks it and scrolls there. */
  reveal(extent: Extent): void {
    this.#map.mark(extent);
    this.#plot.scrollIntoView({ block: "nearest" });
  }
}
