import { sizeRange } from "../format.ts";
import type { ByteRange, Figures } from "../payload.ts";
import { bar, card, div, el } from "../ui/dom.ts";

/** The figures as bars: all that can be drawn of a file that lists no chunks. */
export function totalsCard(figures: Figures): HTMLElement | null {
  const all: [string, string, ByteRange | null][] = [
    ["Limit", "hole", figures.limit],
    ["In use", "requested", figures.inUse],
    ["Free", "hole", figures.free],
    ["Largest hole", "hole", figures.largestFree],
    ["Failed request", "request", figures.request],
  ];
  if (all.filter(([, , range]) => range).length < 2) return null;
  const longest = Math.max(1, ...all.map(([, , range]) => range?.[0] ?? 0));
  const rows = all.map(
    ([term, kind, range]) =>
      range &&
      div(
        "total",
        el("span", {}, term),
        el("span", {}, sizeRange(range)),
        div("", bar(kind, range[0] / longest)),
      ),
  );
  return card(
    "Totals",
    "This file lists no chunks, so it has no map.",
    ...rows,
  );
}
