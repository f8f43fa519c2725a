// Gives a raster's pixels their colours.
import { canvasOf } from "../plot/paint.ts";
import { dimmed, mix, rgb, type Rgb } from "../ui/theme.ts";
import { FREE, type Raster } from "./raster.ts";
import type { Run } from "./run.ts";
import type { Shared } from "./time_chart.ts";

/** How many operators theme.css has a colour for. */
export const OPERATOR_COLOURS = 6;

export function colourOf(name: number, { coloured, matches }: Shared): Rgb {
  const rank = coloured.indexOf(name);
  const matched = matches.value?.[name];
  const other = matched ? "ink" : "other";
  const plain = rgb(rank < 0 ? other : `operator-${rank}`);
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
  const { owners } = raster;
  const { width, height } = raster.window;
  const { buffers, names } = run.buffers.history;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(packed(rgb("card")));
  const free = packed(rgb("free"));
  // By name, filled in on first use.
  const fills = new Uint32Array(names.length);
  const edges = new Uint32Array(names.length);
  for (let i = 0; i < owners.length; i++) {
    const buffer = owners[i];
    if (buffer === FREE) pixels[i] = free;
    if (buffer <= FREE) continue;
    const name = buffers.name[buffer];
    if (fills[name] === 0) {
      const fill = colourOf(name, shared);
      fills[name] = packed(fill);
      edges[name] = packed(mix(fill, rgb("card"), 0.4));
    }
    // The top and left sides of a buffer that is large enough to spare them.
    const isEdge =
      i >= width &&
      i + 3 * width + 3 < owners.length &&
      (owners[i - width] !== buffer || owners[i - 1] !== buffer) &&
      owners[i + 3 * width + 3] === buffer;
    pixels[i] = isEdge ? edges[name] : fills[name];
  }
  return canvasOf(image);
}
