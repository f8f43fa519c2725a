// Decides which buffer each pixel shows. Buffers never overlap, so this takes
// time in proportion to buffers plus pixels, where a canvas call per buffer
// would take seconds.
import type { Matches } from "../search.ts";
import type { Run } from "./run.ts";

/** What pixels show that show no buffer. */
export const NOT_HELD = -2;
export const FREE = -1;

export interface Window {
  time: [number, number];
  addresses: [number, number];
  width: number;
  height: number;
}

/** A buffer's pixels: [left, right) by [top, bottom). */
export interface Box {
  buffer: number;
  left: number;
  right: number;
  top: number;
  bottom: number;
}

const NAMEABLE = { width: 56, height: 14 };

export class Raster {
  readonly window: Window;
  /** Row by row from the top. */
  readonly shown: Int32Array;
  /** The buffers with room for a name. */
  readonly roomy: Box[] = [];
  readonly #pixelsPerMoment: number;
  readonly #pixelsPerByte: number;

  constructor(run: Run, window: Window, matches: Matches) {
    const { time, addresses, width, height } = window;
    this.window = window;
    this.shown = new Int32Array(width * height).fill(NOT_HELD);
    this.#pixelsPerMoment = width / (time[1] - time[0]);
    this.#pixelsPerByte = height / (addresses[1] - addresses[0]);

    const { held, end } = run.replay;
    for (let i = 0; i < held.from.length && held.from[i] < time[1]; i++) {
      const start = run.bases[held.region[i]] + held.offset[i];
      const until = Math.min(run.heldUntil[i], end + 1);
      this.#cover(FREE, held.from[i], until, start, held.size[i], false);
    }
    this.#coverBuffers(run, null);
    // Again, so that nothing hides what the search found.
    if (matches) this.#coverBuffers(run, matches);
  }

  #coverBuffers(run: Run, only: Matches): void {
    const { born, freed, history } = run.buffers;
    const { bytes, owner } = history.buffers;
    const { region, offset, padding } = run.replay.placed;
    const last = run.replay.end + 1;
    const [early, late] = this.window.time;
    for (let i = 0; i < run.count && born[i] < late; i++) {
      if (freed[i] <= early || (only && !only[owner[i]])) continue;
      const start = run.bases[region[i]] + offset[i];
      const until = Math.min(freed[i], last);
      this.#cover(i, born[i], until, start, bytes[i] + padding[i], !!only);
    }
  }

  #cover(
    buffer: number,
    from: number,
    until: number,
    start: number,
    size: number,
    insist: boolean,
  ): void {
    const { time, addresses, width, height } = this.window;
    const x0 = Math.max(0, (from - time[0]) * this.#pixelsPerMoment);
    const x1 = Math.min(width, (until - time[0]) * this.#pixelsPerMoment);
    const y1 = (addresses[1] - start) * this.#pixelsPerByte;
    const y0 = Math.max(0, y1 - size * this.#pixelsPerByte);
    if (x1 <= x0 || y1 <= y0 || y0 >= height) return;

    let left = (x0 + 0.5) | 0;
    let right = (x1 + 0.5) | 0;
    let top = (y0 + 0.5) | 0;
    let bottom = (Math.min(height, y1) + 0.5) | 0;
    const { shown } = this;
    if (left === right || top === bottom) {
      // Between pixel centres. It still gets a line, unless that is taken.
      if (left === right) right = (left = x0 | 0) + 1;
      if (top === bottom) bottom = (top = y0 | 0) + 1;
      const taken =
        shown[top * width + left] > FREE &&
        shown[(bottom - 1) * width + right - 1] > FREE;
      if (taken && !insist) return;
    } else if (buffer > FREE && !insist && right - left >= NAMEABLE.width) {
      if (bottom - top >= NAMEABLE.height) {
        this.roomy.push({ buffer, left, right, top, bottom });
      }
    }
    for (let row = top * width; row < bottom * width; row += width) {
      for (let x = left; x < right; x++) shown[row + x] = buffer;
    }
  }
}
