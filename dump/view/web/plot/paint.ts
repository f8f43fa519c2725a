// Strokes, labels and axes that the charts share.
import { scaleLinear } from "d3-scale";
import { count, sizeInParts, unitOf } from "../format.ts";
import { colour } from "../ui/theme.ts";
import type { Area, Point } from "./plot.ts";
import type { Scale } from "./viewport.ts";

export type Context = CanvasRenderingContext2D;

/** A one-pixel line, kept sharp. */
export function line(
  context: Context,
  from: Point,
  to: Point,
  colourName: string,
  dash: number[] = [],
): void {
  context.strokeStyle = colour(colourName);
  context.setLineDash(dash);
  context.beginPath();
  context.moveTo(Math.floor(from[0]) + 0.5, Math.floor(from[1]) + 0.5);
  context.lineTo(Math.floor(to[0]) + 0.5, Math.floor(to[1]) + 0.5);
  context.stroke();
  context.setLineDash([]);
}

export function label(
  context: Context,
  text: string,
  [x, y]: Point,
  style: string,
  align: CanvasTextAlign = "left",
): void {
  context.fillStyle = style;
  context.textAlign = align;
  context.fillText(text, x, y);
}

/** A warning on a ground of its own, to the right of `x` if there is room. */
export function flag(
  context: Context,
  area: Area,
  text: string,
  [x, y]: Point,
): void {
  const width = context.measureText(text).width + 8;
  const fits = x + 4 + width <= area.right;
  const left = fits ? x + 4 : Math.max(area.left, x - 4 - width);
  context.fillStyle = colour("card");
  context.fillRect(left, y - 8, width, 16);
  label(context, text, [left + 4, y], colour("failed"));
}

/** The first of `texts` that is at most `width` wide, else nothing. */
export function firstThatFits(
  context: Context,
  texts: string[],
  width: number,
): string {
  return texts.find((text) => context.measureText(text).width <= width) ?? "";
}

export function canvasOf(pixels: ImageData): OffscreenCanvas {
  const canvas = new OffscreenCanvas(pixels.width, pixels.height);
  canvas.getContext("2d")?.putImageData(pixels, 0, 0);
  return canvas;
}

export function clipTo(context: Context, area: Area): void {
  const { left, top, right, bottom } = area;
  context.beginPath();
  context.rect(left, top, right - left, bottom - top);
  context.clip();
}

/** Round numbers of the unit that suits [low, high], and their labels. */
function byteTicks(
  low: number,
  high: number,
  most: number,
): [number, string][] {
  const unit = unitOf(high);
  const inUnits = scaleLinear([low / unit.bytes, high / unit.bytes], [0, 1]);
  const format = inUnits.tickFormat(most, "f");
  return inUnits
    .ticks(most)
    .map((tick) => [tick * unit.bytes, `${format(tick)} ${unit.name}`]);
}

/**
 * Ticks down the left side. Where their labels would be too long, they count
 * from a round origin, which is written in the corner.
 */
export function byteAxis(context: Context, area: Area, y: Scale): void {
  const [low, high] = y.domain();
  const most = (area.bottom - area.top) / 45;
  const room = area.left - 7;
  const fits = byteTicks(low, high, most).every(
    ([, text]) => context.measureText(text).width <= room,
  );
  const origin = fits ? 0 : low - (low % unitOf(high - low).bytes);
  for (const [bytes, text] of byteTicks(low - origin, high - origin, most)) {
    const at = y(origin + bytes);
    line(context, [area.left - 4, at], [area.left - 1, at], "muted");
    context.fillStyle = colour("muted");
    context.textAlign = "right";
    context.fillText(origin === 0 ? text : `+${text}`, room, at, room);
  }
  if (origin === 0) return;
  const caption = `from ${sizeInParts(origin)}`;
  context.fillStyle = colour("card");
  context.fillRect(
    area.left,
    area.bottom - 16,
    context.measureText(caption).width + 8,
    16,
  );
  label(context, caption, [area.left + 4, area.bottom - 8], colour("ink"));
}

export function eventAxis(context: Context, area: Area, x: Scale): void {
  const { left, right, bottom } = area;
  line(context, [left, bottom], [right, bottom], "muted");
  label(context, "event", [left - 14, bottom + 14], colour("muted"), "right");
  for (const tick of x.ticks((right - left) / 110).filter(Number.isInteger)) {
    const at = x(tick);
    const align = at > right - 25 ? "right" : "center";
    line(context, [at, bottom], [at, bottom + 4], "muted");
    label(context, count(tick), [at, bottom + 14], colour("muted"), align);
  }
}
