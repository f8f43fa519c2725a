import { pointer, select } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import { hideTooltip } from "../ui/tooltip.ts";
import type { Plot } from "./plot.ts";

type ZoomEvent = D3ZoomEvent<HTMLCanvasElement, unknown>;

/** Hover, click, drag, wheel and pinch. */
export function followPointer(plot: Plot): void {
  const { canvas } = plot;
  canvas.onpointermove = (event) => {
    if (event.buttons === 0) plot.showDetails(pointer(event, canvas));
  };
  canvas.onpointerleave = hideTooltip;
  canvas.onpointerdown = () => canvas.focus({ preventScroll: true });
  canvas.onclick = (event) => plot.pick(pointer(event, canvas));

  // Charts share viewports, so only each step of a gesture is taken from d3.
  let previous = zoomIdentity;
  const gestures = zoom<HTMLCanvasElement, unknown>()
    .clickDistance(3)
    .filter((event: MouseEvent) =>
      // A bare wheel scrolls the page until the chart is chosen.
      event.type === "wheel"
        ? event.ctrlKey || event.shiftKey || document.activeElement === canvas
        : event.type !== "dblclick" && !event.button,
    )
    .wheelDelta(({ deltaX, deltaY, deltaMode }: WheelEvent) => {
      const pixels = (deltaY || deltaX) * (deltaMode === 0 ? 1 : 25);
      return -Math.max(-0.5, Math.min(0.5, pixels / 100));
    })
    .on("zoom", ({ transform, sourceEvent }: ZoomEvent) => {
      const factor = transform.k / previous.k;
      const dx = transform.x - previous.x * factor;
      const dy = transform.y - previous.y * factor;
      previous = transform;
      if (!(sourceEvent instanceof UIEvent)) return;
      hideTooltip();
      const shift = sourceEvent instanceof WheelEvent && sourceEvent.shiftKey;
      applyStep(plot, factor, dx, dy, shift);
    })
    .on("end", ({ sourceEvent }: ZoomEvent) => {
      if (sourceEvent) gestures.transform(select(canvas), zoomIdentity);
    });
  select(canvas).call(gestures);
}

/** Applies the step that takes each pixel p to p * factor + (dx, dy). */
function applyStep(
  { area, chart }: Plot,
  factor: number,
  dx: number,
  dy: number,
  vertical: boolean,
): void {
  const width = area.right - area.left;
  const height = area.bottom - area.top;
  if (factor === 1) {
    chart.x.pan(-dx / width);
    chart.y?.pan(dy / height);
  } else if (vertical && chart.y) {
    chart.y.zoom(factor, (area.bottom - dy / (1 - factor)) / height);
  } else {
    chart.x.zoom(factor, (dx / (1 - factor) - area.left) / width);
  }
}
