// The state at any moment, from where the allocator put each buffer and what
// it held.
import type { Holdings } from "../holders/holding.ts";
import type { Chunk, ChunkKind, Columns, Extent, Span } from "../payload.ts";
import { endOf, memoryOf, type Memory } from "../state/memory.ts";
import type { Run } from "./run.ts";

function byAddress(a: Extent, b: Extent): number {
  return a.region - b.region || a.offset - b.offset;
}

function liveChunks(run: Run, moment: number): Chunk[] {
  return run.buffers
    .liveAt(moment)
    .map((buffer) => run.chunkOf(buffer))
    .filter(({ size }) => size > 0)
    .sort(byAddress);
}

function extentsAt(spans: Columns<Span>, moment: number): Extent[] {
  const { region, offset, size, from, until } = spans;
  const extents: Extent[] = [];
  for (let i = 0; i < from.length && from[i] <= moment; i++) {
    if (until[i] !== 0 && until[i] <= moment) continue;
    extents.push({ region: region[i], offset: offset[i], size: size[i] });
  }
  return extents.sort(byAddress);
}

function joinNeighbours(extents: Extent[]): Extent[] {
  const joined: Extent[] = [];
  for (const extent of extents) {
    const last = joined.at(-1);
    if (last?.region === extent.region && endOf(last) === extent.offset) {
      last.size += extent.size;
    } else {
      joined.push(extent);
    }
  }
  return joined;
}

/** The parts of `extents` outside `holes`. Both are in address order. */
function without(extents: Extent[], holes: Extent[]): Extent[] {
  const parts: Extent[] = [];
  let next = 0;
  for (const extent of extents) {
    const { region } = extent;
    const end = endOf(extent);
    let { offset } = extent;
    const keepUpTo = (limit: number) => {
      if (limit > offset) parts.push({ region, offset, size: limit - offset });
    };
    for (; next < holes.length && holes[next].region <= region; next++) {
      const hole = holes[next];
      if (hole.region < region) continue;
      keepUpTo(Math.min(hole.offset, end));
      offset = Math.max(offset, endOf(hole));
      if (endOf(hole) > end) break;
    }
    keepUpTo(end);
  }
  return parts;
}

function asChunks(extents: Extent[], kind: ChunkKind): Chunk[] {
  return extents.map(({ region, offset, size }) => {
    return { region, offset, size, kind, requested: 0, owner: 0, step: null };
  });
}

export function memoryAt(run: Run, moment: number): Memory {
  const { replay } = run;
  if (replay.failure && moment >= replay.end) return memoryOf(replay.failure);

  const held = joinNeighbours(extentsAt(replay.held, moment));
  const live = liveChunks(run, moment);
  const pending = extentsAt(replay.pending, moment);
  const free = without(without(held, live), pending);
  const regions = replay.regions.map((region) => ({ ...region, size: 0 }));
  for (const extent of held) regions[extent.region].size = endOf(extent);
  return {
    owners: run.buffers.history.owners,
    regions,
    chunks: live
      .concat(asChunks(free, "free"), asChunks(pending, "pending"))
      .sort(byAddress),
    complete: true,
    request: null,
    blockers: new Set(),
    aboutBlockers: "",
    site: null,
  };
}

/**
 * The same as the command's text gives: chunks at a failure, and otherwise the
 * bytes that buffers asked for, which the history tells even past a failure.
 */
export function holdingsAt({ buffers, replay }: Run, moment: number): Holdings {
  const fails = replay.failure !== null && moment === replay.end;
  const { bytes, owner } = buffers.history.buffers;
  const list = buffers.liveAt(fails ? moment - 1 : moment).map((i) => {
    const padding = replay.placed.padding.at(i) ?? null;
    return {
      owner: owner[i],
      bytes: bytes[i] + (fails ? (padding ?? 0) : 0),
      padding,
    };
  });
  return { owners: buffers.history.owners, list };
}
