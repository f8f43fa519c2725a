// Flows regions into rows that share one scale, so that lengths compare.
import type { Chunk } from "../payload.ts";
import type { Memory } from "./memory.ts";

const FULL_ROWS = 10;
const GAP_FRACTION = 0.004;

export interface Strip {
  region: number;
  row: number;
  /** Bytes from the left edge. */
  start: number;
  size: number;
  chunks: Chunk[];
}

export interface Layout {
  rowBytes: number;
  rows: Strip[][];
  strips: number;
}

export function layOut({ regions, chunks, request }: Memory): Layout {
  const strips = regions.map(({ size }, region): Strip => {
    return { region, row: 0, start: 0, size, chunks: [] };
  });
  for (const chunk of chunks) strips[chunk.region].chunks.push(chunk);

  const total = regions.reduce((sum, { size }) => sum + size, 0);
  const rowBytes = regions.reduce(
    (widest, { size }) => Math.max(widest, size),
    Math.max(1, request ?? 0, total / FULL_ROWS),
  );
  const gap = Math.min(GAP_FRACTION * rowBytes, total / regions.length / 4);

  const rows: Strip[][] = [];
  let end = Infinity;
  for (const strip of strips.filter(({ size }) => size > 0)) {
    if (end + strip.size > rowBytes) {
      rows.push([]);
      end = 0;
    }
    strip.row = rows.length - 1;
    strip.start = end;
    rows[strip.row].push(strip);
    end += strip.size + gap;
  }
  return { rowBytes, rows, strips: rows.flat().length };
}
