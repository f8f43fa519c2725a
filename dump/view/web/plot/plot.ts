import type { Watchable } from "../signal.ts";
import { div, el } from "../ui/dom.ts";
import { dark } from "../ui/theme.ts";
import { hideTooltip, showTooltip, type Details } from "../ui/tooltip.ts";
import type { Viewport } from "./viewport.ts";

export type Point = [x: number, y: number];

/** The part of a canvas inside its margins, in CSS pixels. */
export interface Area {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** What one kind of chart supplies. */
export interface Chart {
  label: string;
  margins: Area;
  x: Viewport;
  /** Set if the chart also zooms vertically. It runs bottom to top. */
  y?: Viewport;
  /** Whatever else calls for a new drawing. */
  inputs: Watchable[];
  draw(context: CanvasRenderingContext2D, area: Area): void;
  describe(point: Point, area: Area): Details | null;
  pick?(point: Point, area: Area): void;
}

/** A canvas that keeps a chart drawn, at most once a frame. */
export class Plot {
  readonly chart: Chart;
  readonly canvas = el("canvas", { tabIndex: 0, role: "application" });
  readonly element = div("plot", this.canvas);
  #queued = false;

  constructor(chart: Chart) {
    this.chart = chart;
    this.canvas.ariaLabel = chart.label;
    const redraw = () => this.#queueDrawing();
    for (const input of [dark, chart.x, chart.y, ...chart.inputs]) {
      input?.watch(redraw);
    }
    new ResizeObserver(redraw).observe(this.element);
  }

  get area(): Area {
    const { left, top, right, bottom } = this.chart.margins;
    return {
      left,
      top,
      right: this.element.clientWidth - right,
      bottom: this.element.clientHeight - bottom,
    };
  }

  showDetails(point: Point): void {
    const { area } = this;
    const details = contains(area, point) && this.chart.describe(point, area);
    const { left, top } = this.canvas.getBoundingClientRect();
    if (details) showTooltip(details, left + point[0], top + point[1]);
    else hideTooltip();
  }

  pick(point: Point): void {
    if (contains(this.area, point)) this.chart.pick?.(point, this.area);
  }

  #queueDrawing(): void {
    if (this.#queued) return;
    this.#queued = true;
    requestAnimationFrame(() => {
      this.#queued = false;
      this.#draw();
    });
  }

  #draw(): void {
    const { area, canvas, element } = this;
    const context = canvas.getContext("2d");
    if (!context || area.right <= area.left) return;
    canvas.width = Math.round(element.clientWidth * devicePixelRatio);
    canvas.height = Math.round(element.clientHeight * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(element).fontFamily}`;
    context.textBaseline = "middle";
    context.imageSmoothingEnabled = false;
    this.chart.draw(context, area);
    canvas.dataset.drawn = "";
  }
}

function contains(area: Area, [x, y]: Point): boolean {
  return x >= area.left && x < area.right && y >= area.top && y < area.bottom;
}
