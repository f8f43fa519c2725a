import { exactSize, size } from "../format.ts";
import { kindColour } from "../holders/kinds.ts";
import type { Chunk, Extent } from "../payload.ts";
import {
  canvasOf,
  firstThatFits,
  label,
  line,
  type Context,
} from "../plot/paint.ts";
import type { Area, Chart, Point } from "../plot/plot.ts";
import { Viewport, type Scale } from "../plot/viewport.ts";
import { matchesOf, ownerName, search } from "../search.ts";
import { Signal, type Watchable } from "../signal.ts";
import { colour, dimmed, inkOn, rgb, type Rgb } from "../ui/theme.ts";
import type { Details } from "../ui/tooltip.ts";
import { BlendedLine } from "./blend.ts";
import { chunkDetails, KIND_NAMES } from "./details.ts";
import { layOut, type Layout, type Strip } from "./layout.ts";
import { endOf, paddingOf, type Memory } from "./memory.ts";

type Part = "requested" | "padding";

const MOST_CAPTIONS = 48;
const REQUEST_HEIGHT = 40;
/** Of the map's width, which a marked chunk is zoomed to fill. */
const MARKED_SHARE = 0.2;

/** The regions of a state, under the failed request at the same scale. */
export class MemoryMap implements Chart {
  readonly label = "Map of memory";
  readonly margins = { left: 0, top: 0, right: 0, bottom: 8 };
  readonly x = new Viewport(1, 1e-10);
  readonly inputs: Watchable[];
  readonly #memory: Signal<Memory>;
  readonly #layout: Signal<Layout>;
  readonly #marked = new Signal<Extent | null>(null);

  constructor(memory: Signal<Memory>) {
    this.#memory = memory;
    this.#layout = memory.map(layOut);
    this.inputs = [memory, search, this.#marked];
  }

  mark(extent: Extent | null): void {
    this.#marked.value = extent;
    const { rows, rowBytes } = this.#layout.value;
    const strip = rows.flat().find(({ region }) => region === extent?.region);
    if (!extent || !strip) return;
    const start = strip.start + extent.offset;
    this.x.frame(start / rowBytes, extent.size / rowBytes, MARKED_SHARE);
  }

  get height(): number {
    const rows = this.#layout.value.rows.length;
    return this.#rowTop(rows) + this.margins.bottom;
  }

  draw(context: Context, area: Area): void {
    const x = this.#scale(area);
    this.#drawRequest(context, x);
    this.#layout.value.rows.forEach((strips, row) => {
      const top = this.#rowTop(row) + this.#gapAbove;
      const blend = new BlendedLine(area.right);
      const shown = strips.filter(
        (strip) =>
          x(strip.start + strip.size) > 0 && x(strip.start) < area.right,
      );
      for (const strip of shown) {
        this.#drawRegion(context, strip, x, area.right);
        this.#blendChunks(blend, strip, x);
      }
      context.drawImage(
        canvasOf(blend.pixels()),
        0,
        top,
        area.right,
        this.#barHeight,
      );
      for (const strip of shown) this.#annotate(context, strip, x, area.right);
    });
  }

  describe([px, py]: Point, area: Area): Details | null {
    const memory = this.#memory.value;
    const at = this.#scale(area).invert(px);
    if (memory.request !== null && py < REQUEST_HEIGHT) {
      if (at > memory.request) return null;
      const rows: Details["rows"] = [["Size", exactSize(memory.request)]];
      return { title: "The failed request", rows };
    }
    const strip = this.#layout.value.rows
      .find((_, row) => py < this.#rowTop(row + 1))
      ?.find(({ start, size }) => at >= start && at < start + size);
    if (!strip) return null;

    const offset = at - strip.start;
    const before = strip.chunks.findLast((chunk) => chunk.offset <= offset);
    if (before && offset < endOf(before)) {
      const details = chunkDetails(before, memory);
      if (memory.blockers.has(before)) {
        details.rows.push(["Blocker", "in the way of the failed request"]);
      }
      return details;
    }
    const after = strip.chunks.find((chunk) => chunk.offset > offset);
    const gap = (after?.offset ?? strip.size) - (before ? endOf(before) : 0);
    return {
      title: memory.complete
        ? "Released: addresses with no memory behind them"
        : "Not listed in the file",
      rows: [["Size", exactSize(gap)]],
    };
  }

  get #hasCaptions(): boolean {
    return this.#layout.value.strips <= MOST_CAPTIONS;
  }

  get #gapAbove(): number {
    return this.#hasCaptions ? 24 : 10;
  }

  get #barHeight(): number {
    const rows = this.#layout.value.rows.length;
    return Math.round(Math.max(22, Math.min(72, 190 / rows)));
  }

  #rowTop(row: number): number {
    const first = this.#memory.value.request === null ? 0 : REQUEST_HEIGHT;
    return first + row * (this.#gapAbove + this.#barHeight);
  }

  /** From bytes along a row to pixels. */
  #scale(area: Area): Scale {
    const { rowBytes } = this.#layout.value;
    const visible = this.x.value.map((fraction) => fraction * rowBytes);
    return this.x.scale(0, area.right).domain(visible);
  }

  #drawRequest(context: Context, x: Scale): void {
    const { request } = this.#memory.value;
    if (request === null) return;
    // It stays at the left edge, as a ruler to hold holes against.
    const width = x(request) - x(0);
    const scale = width < 1 ? "thinner than this line" : "to scale";
    const caption = `Failed request · ${size(request)}, ${scale}`;
    label(context, caption, [0, 10], colour("ink"));
    context.fillRect(0, 20, Math.max(1, Math.min(width, x.range()[1])), 18);
  }

  #drawRegion(context: Context, strip: Strip, x: Scale, right: number): void {
    const from = Math.max(0, x(strip.start));
    const to = Math.min(right, x(strip.start + strip.size));
    const top = this.#rowTop(strip.row) + this.#gapAbove;
    context.fillStyle = hatching(context);
    context.fillRect(from, top, to - from, this.#barHeight);
    if (!this.#hasCaptions) return;
    const bytes = size(strip.size);
    const { address, guessed } = this.#memory.value.regions[strip.region];
    const name = guessed
      ? `From 0x${BigInt(address).toString(16)}`
      : `Region ${strip.region}`;
    const captions = [`${name} · ${bytes}`, bytes];
    const room =
      strip === this.#layout.value.rows[strip.row].at(-1) ? right : to;
    const caption = firstThatFits(context, captions, room - from - 6);
    label(context, caption, [from, top - 8], colour("muted"));
  }

  #colourOf(chunk: Chunk, part: Part): Rgb {
    if (chunk.kind !== "used") return rgb(chunk.kind);
    const { blockers, owners } = this.#memory.value;
    const { kind } = owners.list[chunk.owner];
    let name: string = part;
    if (part === "requested" && kind !== "") name = kindColour(kind);
    if (part === "requested" && blockers.has(chunk)) name = "blocker";
    const isFound = matchesOf(owners)?.[chunk.owner] ?? true;
    return isFound ? rgb(name) : dimmed(rgb(name));
  }

  #blendChunks(blend: BlendedLine, strip: Strip, x: Scale): void {
    for (const chunk of strip.chunks) {
      const start = strip.start + chunk.offset;
      const end = x(start + chunk.size);
      const padded = x(start + chunk.size - paddingOf(chunk));
      blend.add(x(start), padded, this.#colourOf(chunk, "requested"));
      if (end > padded)
        blend.add(padded, end, this.#colourOf(chunk, "padding"));
    }
  }

  /** Borders and names where there is room, and the marks of blockers. */
  #annotate(context: Context, strip: Strip, x: Scale, right: number): void {
    const { owners, blockers, site } = this.#memory.value;
    const top = this.#rowTop(strip.row) + this.#gapAbove;
    const bottom = top + this.#barHeight;
    const span = (extent: Extent) => [
      Math.max(-4, x(strip.start + extent.offset)),
      Math.min(right + 4, x(strip.start + endOf(extent))),
    ];
    const write = (
      chunk: Chunk,
      part: Part,
      name: string,
      from: number,
      to: number,
    ) => {
      const start = Math.max(0, from) + 5;
      if (to - start < 40) return;
      const padding = paddingOf(chunk);
      const bytes = size(part === "padding" ? padding : chunk.size - padding);
      const texts = [`${name} · ${bytes}`, bytes];
      const text = firstThatFits(context, texts, to - start - 3);
      const ink = inkOn(this.#colourOf(chunk, part));
      label(context, text, [start, (top + bottom) / 2], ink);
    };
    for (const chunk of strip.chunks) {
      const [from, to] = span(chunk);
      if (to < from) continue;
      if (blockers.has(chunk)) drawMark(context, [(from + to) / 2, bottom]);
      if (to - from < 6) continue;
      if (chunk.offset > 0) line(context, [from, top], [from, bottom], "card");
      const padded = x(strip.start + endOf(chunk) - paddingOf(chunk));
      const name =
        chunk.kind === "used"
          ? ownerName(owners.list[chunk.owner])
          : KIND_NAMES[chunk.kind];
      write(chunk, "requested", name, from, Math.min(to, padded));
      write(chunk, "padding", "padding", Math.max(from, padded), to);
    }
    const outline = (extent: Extent | null, dash: number[]) => {
      if (extent?.region !== strip.region) return;
      const [from, to] = span(extent);
      if (to < from) return;
      context.save();
      context.strokeStyle = colour("ink");
      context.lineWidth = dash.length > 0 ? 2 : 4;
      context.setLineDash(dash);
      context.strokeRect(
        from + 1,
        top,
        Math.max(1, to - from - 2),
        bottom - top,
      );
      context.restore();
    };
    outline(site, [5, 3]);
    outline(this.#marked.value, []);
  }
}

/** A triangle, which shows at any zoom and without colour. */
function drawMark(context: Context, [x, y]: Point): void {
  context.fillStyle = colour("blocker");
  context.beginPath();
  context.moveTo(x, y + 1);
  context.lineTo(x + 4.5, y + 8);
  context.lineTo(x - 4.5, y + 8);
  context.fill();
}

const hatchings = new Map<string, CanvasPattern | null>();

function hatching(context: Context): CanvasPattern | string {
  const stroke = colour("hatch");
  if (!hatchings.has(stroke)) {
    const tile = new OffscreenCanvas(6, 6);
    const pen = tile.getContext("2d");
    if (pen) pen.fillStyle = stroke;
    for (let i = 0; i < 6; i++) pen?.fillRect(i, 5 - i, 1, 1);
    hatchings.set(stroke, context.createPattern(tile, "repeat"));
  }
  return hatchings.get(stroke) ?? stroke;
}
