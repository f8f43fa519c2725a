// Gives a raster's pixels their colours.
import { canvasOf } from "../plot/paint.ts";
import { dimmed, mix, rgb, type Rgb } from "../ui/theme.ts";
import { FREE, type Raster } from "./raster.ts";
import type { Run } from "./run.ts";
import type { Shared } from "./time_chart.ts";

export function colourOf(owner: number, { colours, matches }: Shared): Rgb {
  const matched = matches.value?.[owner];
  const plain = rgb(colours[owner] ?? (matched ? "ink" : "other"));
  return matched === false ? dimmed(plain) : plain;
}

function packed([red, green, blue]: Rgb): number {
  const bytes = Uint8ClampedArray.of(red, green, blue, 255);
  return new Uint32Array(bytes.buffer)[0];
}

export function paint(
  raster: Raster,
  run: Run,
  shared: Shared,
): OffscreenCanvas {
  const { shown } = raster;
  const { width, height } = raster.window;
  const { buffers } = run.buffers.history;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(packed(rgb("card")));
  const free = packed(rgb("free"));
  // By owner, filled in on first use.
  const fills = new Uint32Array(shared.colours.length);
  const edges = new Uint32Array(shared.colours.length);
  for (let i = 0; i < shown.length; i++) {
    const buffer = shown[i];
    if (buffer === FREE) pixels[i] = free;
    if (buffer <= FREE) continue;
    const owner = buffers.owner[buffer];
    if (fills[owner] === 0) {
      const fill = colourOf(owner, shared);
      fills[owner] = packed(fill);
      edges[owner] = packed(mix(fill, rgb("card"), 0.4));
    }
    // The top and left sides of a buffer that is large enough to spare them.
    const isEdge =
      i >= width &&
      i + 3 * width + 3 < shown.length &&
      (shown[i - width] !== buffer || shown[i - 1] !== buffer) &&
      shown[i + 3 * width + 3] === buffer;
    pixels[i] = isEdge ? edges[owner] : fills[owner];
  }
  return canvasOf(image);
}
