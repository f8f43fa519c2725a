import { definitions, el } from "./dom.ts";

export interface Details {
  title: string;
  rows: [term: string, value: string][];
}

const GAP = 14;

export const tooltip = el("div", {
  className: "tooltip",
  role: "tooltip",
  ariaLive: "polite",
  hidden: true,
});

export function hideTooltip(): void {
  tooltip.hidden = true;
}

/** Shows `details` beside a point of the window, and keeps them inside it. */
export function showTooltip(details: Details, x: number, y: number): void {
  tooltip.replaceChildren(
    el("strong", {}, details.title),
    definitions("", details.rows),
  );
  tooltip.hidden = false;
  const place = (at: number, length: number, room: number) =>
    `${Math.max(0, at + GAP + length < room ? at + GAP : at - GAP - length)}px`;
  tooltip.style.left = place(x, tooltip.offsetWidth, innerWidth - GAP);
  tooltip.style.top = place(y, tooltip.offsetHeight, innerHeight);
}

addEventListener("scroll", hideTooltip);
// A finger does not leave a chart as a mouse does: it comes down elsewhere.
addEventListener("pointerdown", ({ pointerType }) => {
  if (pointerType !== "mouse") hideTooltip();
});
