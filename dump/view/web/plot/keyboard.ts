import { div } from "../ui/dom.ts";
import { hideTooltip } from "../ui/tooltip.ts";
import type { Plot, Point } from "./plot.ts";

const STEP_PIXELS = 8;
const PAN_FRACTION = 0.2;
const ARROWS: Partial<Record<string, Point>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** Gives a plot a crosshair that does by keys what the pointer does. */
export function followKeyboard(plot: Plot): void {
  const { canvas, chart } = plot;
  const crosshair = div("crosshair");
  plot.element.append(crosshair);
  // As fractions of the area.
  let across = 0.5;
  let down = 0.5;

  function hide(): void {
    crosshair.hidden = true;
    hideTooltip();
  }

  function position(): Point {
    const { left, top, right, bottom } = plot.area;
    return [left + across * (right - left), top + down * (bottom - top)];
  }

  function move([dx, dy]: Point, pan: boolean): void {
    if (pan) {
      chart.x.pan(dx * PAN_FRACTION);
      chart.y?.pan(-dy * PAN_FRACTION);
      return;
    }
    const { left, top, right, bottom } = plot.area;
    const inside = (fraction: number) => Math.max(0, Math.min(0.999, fraction));
    across = inside(across + (dx * STEP_PIXELS) / (right - left));
    down = inside(down + (dy * STEP_PIXELS) / (bottom - top));
  }

  const commands: Partial<Record<string, () => void>> = {
    "+": () => chart.x.zoom(2, across),
    "=": () => chart.x.zoom(2, across),
    "-": () => chart.x.zoom(0.5, across),
    "]": () => chart.y?.zoom(2, 1 - down),
    "[": () => chart.y?.zoom(0.5, 1 - down),
    "0": () => {
      chart.x.reset();
      chart.y?.reset();
    },
    Enter: () => plot.pick(position()),
  };

  canvas.onkeydown = (event) => {
    if (event.key === "Escape") canvas.blur();
    const arrow = ARROWS[event.key];
    const command = arrow
      ? () => move(arrow, event.shiftKey)
      : commands[event.key];
    if (!command || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (crosshair.hidden && !arrow) across = Math.min(chart.x.anchor, 0.999);
    command();
    const [x, y] = position();
    crosshair.style.translate = `${x}px ${y}px`;
    crosshair.hidden = false;
    // After the drawing, which the details are read from.
    requestAnimationFrame(() => plot.showDetails([x, y]));
  };
  canvas.onblur = hide;
  // In a narrower window it would lie beyond the edge.
  addEventListener("resize", () => (crosshair.hidden = true));
  hide();
}
