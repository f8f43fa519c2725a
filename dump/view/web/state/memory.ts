import { middleOf } from "../format.ts";
import type { Holdings } from "../holders/holding.ts";
import type { Chunk, Extent, Owners, Region, Report } from "../payload.ts";

/** A state as the map and the tables show it, from a file or from a moment. */
export interface Memory {
  owners: Owners;
  regions: Region[];
  /** By region, then offset. */
  chunks: Chunk[];
  /** If not, what no chunk covers is unknown rather than released. */
  complete: boolean;
  /** The failed request. */
  request: number | null;
  blockers: Set<Chunk>;
  aboutBlockers: string;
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
    owner: columns.owner[i],
    step: columns.step[i],
  }));
  const { request } = report.figures;
  return {
    owners: report.owners,
    regions: report.regions,
    chunks,
    complete: report.complete,
    request: request && middleOf(request),
    blockers: new Set(report.blockers.map((index) => chunks[index])),
    aboutBlockers: report.aboutBlockers,
    site: report.site,
  };
}

export function holdingsOf({ owners, chunks }: Memory): Holdings {
  const list = chunks
    .filter(({ kind }) => kind === "used")
    .map((chunk) => ({
      owner: chunk.owner,
      bytes: chunk.size,
      padding: knowsPadding(chunk) ? paddingOf(chunk) : null,
    }));
  return { owners, list };
}

export function chunkAt(
  { regions, chunks }: Memory,
  address: bigint,
): Chunk | undefined {
  const offsets = regions.map((region) =>
    Number(address - BigInt(region.address)),
  );
  return chunks.find(
    (chunk) =>
      chunk.offset <= offsets[chunk.region] &&
      offsets[chunk.region] < endOf(chunk),
  );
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
