import { button, div, el } from "../ui/dom.ts";
import { followKeyboard } from "./keyboard.ts";
import { Plot, type Chart } from "./plot.ts";
import { followPointer } from "./pointer.ts";
import type { Viewport } from "./viewport.ts";

const compact = new Intl.NumberFormat("en-US", { notation: "compact" });

export function interactivePlot(chart: Chart, className: string): HTMLElement {
  const plot = new Plot(chart);
  followPointer(plot);
  followKeyboard(plot);
  plot.element.classList.add(className);
  return plot.element;
}

export function zoomButtons(axis: string, viewport: Viewport): HTMLElement {
  const level = button("", () => viewport.reset(), `Reset ${axis} zoom`);
  level.className = "level";
  viewport.watch(() => {
    const times = viewport.magnification;
    level.textContent = `${compact.format(times)}×`;
  });
  return div(
    "zoom",
    el("span", {}, axis),
    button("−", () => viewport.zoom(0.5, viewport.anchor), `Zoom ${axis} out`),
    level,
    button("+", () => viewport.zoom(2, viewport.anchor), `Zoom ${axis} in`),
  );
}
