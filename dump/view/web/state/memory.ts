import type { Chunk, Extent, Region, Report } from "../payload.ts";

/** A state as the map and the tables show it, from a file or from a moment. */
export interface Memory {
  names: string[];
  regions: Region[];
  /** By region, then offset. */
  chunks: Chunk[];
  /** If not, what no chunk covers is unknown rather than released. */
  complete: boolean;
  /** The failed request. */
  request: number | null;
  blockers: Set<Chunk>;
  site: Extent | null;
}

export function memoryOf(report: Report): Memory {
  const columns = report.chunks;
  const chunks = columns.size.map((size, i) => ({
    region: columns.region[i],
    offset: columns.offset[i],
    size,
    kind: columns.kind[i],
    requested: columns.requested[i],
    name: columns.name[i],
    step: columns.step[i],
  }));
  const { request } = report.figures;
  return {
    names: report.names,
    regions: report.regions,
    chunks,
    complete: report.complete,
    request: request && Math.round((request[0] + request[1]) / 2),
    blockers: new Set(report.blockers.map((index) => chunks[index])),
    site: report.site,
  };
}

export function endOf(extent: Extent): number {
  return extent.offset + extent.size;
}

export function paddingOf(chunk: Chunk): number {
  return knowsPadding(chunk) ? chunk.size - chunk.requested : 0;
}

/** Some files give only the sizes of chunks, and not what was requested. */
export function knowsPadding(chunk: Chunk): boolean {
  return chunk.requested !== 0;
}

export function addressOf(region: Region, offset: number): string {
  return `0x${(BigInt(region.address) + BigInt(offset)).toString(16)}`;
}

export const LAST_BIN = 20;

/** TensorFlow's bins: bin 0 starts at 256 bytes, and each doubles. */
export function binStart(bin: number): number {
  return 256 * 2 ** bin;
}

export function binOf(size: number): number {
  let bin = 0;
  while (bin < LAST_BIN && size >= binStart(bin + 1)) bin++;
  return bin;
}
