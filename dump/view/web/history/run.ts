import type { Chunk, Replay } from "../payload.ts";
import { NEVER, type Buffers } from "./buffers.ts";
import { Series } from "./series.ts";

/** A replay, with the totals and coordinates that its charts need. */
export class Run {
  readonly buffers: Buffers;
  readonly replay: Replay;
  /** How many buffers were placed. */
  readonly count: number;
  /** Where each region starts, with all stacked in order of creation. */
  readonly bases: number[] = [];
  /** The moment at which each region first held memory. */
  readonly regionBorn: number[] = [];
  readonly addressExtent: number = 0;
  readonly heldUntil: number[];
  readonly live: Series;
  readonly inUse: Series;
  readonly held: Series;

  constructor(buffers: Buffers, replay: Replay) {
    const { bytes } = buffers.history.buffers;
    const { end, held, placed } = replay;
    this.buffers = buffers;
    this.replay = replay;
    this.count = placed.offset.length;
    for (const region of replay.regions) {
      this.bases.push(this.addressExtent);
      this.addressExtent += region.size;
    }
    held.region.forEach(
      (region, i) => (this.regionBorn[region] ??= held.from[i]),
    );
    this.heldUntil = held.until.map((until) => until || NEVER);
    this.live = replay.failure ? this.#total((i) => bytes[i]) : buffers.live;
    this.inUse = this.#total((i) => bytes[i] + placed.padding[i]);
    this.held = new Series(
      end,
      held.size.length,
      held.from,
      this.heldUntil,
      (i) => held.size[i],
    );
  }

  chunkOf(buffer: number): Chunk {
    const { bytes, owner } = this.buffers.history.buffers;
    const { region, offset, padding } = this.replay.placed;
    return {
      region: region[buffer],
      offset: offset[buffer],
      size: bytes[buffer] + padding[buffer],
      kind: "used",
      requested: bytes[buffer],
      owner: owner[buffer],
      step: this.buffers.stepAt(this.buffers.born[buffer]),
    };
  }

  #total(bytes: (buffer: number) => number): Series {
    const { born, freed } = this.buffers;
    return new Series(this.replay.end, this.count, born, freed, bytes);
  }
}
