import { pointer, select } from "d3-selection";
import { zoom, zoomIdentity, type D3ZoomEvent } from "d3-zoom";
import { hideTooltip } from "../ui/tooltip.ts";
import type { Plot } from "./plot.ts";

type ZoomEvent = D3ZoomEvent<HTMLCanvasElement, unknown>;

/** Hover, click, tap, drag, wheel and pinch. */
export function followPointer(plot: Plot): void {
  const { canvas, chart } = plot;
  canvas.onpointermove = (event) => {
    if (event.buttons === 0) plot.showDetails(pointer(event, canvas));
  };
  canvas.onpointerleave = ({ pointerType }) => {
    if (pointerType === "mouse") hideTooltip();
  };
  canvas.onpointerdown = () => canvas.focus({ preventScroll: true });
  canvas.onclick = (event) => {
    const point = pointer(event, canvas);
    plot.pick(point);
    plot.showDetails(point);
  };

  // One finger scrolls the page, until there is something to pan.
  const isZoomed = () =>
    chart.x.magnification * (chart.y?.magnification ?? 1) > 1;
  for (const viewport of [chart.x, chart.y]) {
    viewport?.watch(() => canvas.classList.toggle("zoomed", isZoomed()));
  }
  const beginsGesture = (event: MouseEvent | TouchEvent) => {
    if ("touches" in event) return event.touches.length > 1 || isZoomed();
    if (event.type !== "wheel") return !event.button;
    // A bare wheel scrolls the page until the chart is chosen.
    return event.ctrlKey || event.shiftKey || document.activeElement === canvas;
  };

  // Charts share viewports, so only each step of a gesture is taken from d3.
  let previous = zoomIdentity;
  const gestures = zoom<HTMLCanvasElement, unknown>()
    .clickDistance(3)
    .touchable(true)
    .filter(beginsGesture)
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
  select(canvas).call(gestures).on("dblclick.zoom", null);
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
  if (Math.abs(factor - 1) < 1e-9) {
    chart.x.pan(-dx / width);
    chart.y?.pan(dy / height);
  } else if (vertical && chart.y) {
    chart.y.zoom(factor, (area.bottom - dy / (1 - factor)) / height);
  } else {
    chart.x.zoom(factor, (dx / (1 - factor) - area.left) / width);
  }
}
