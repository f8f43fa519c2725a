import type { Chunk, Replay } from "../payload.ts";
import type { Matches } from "../search.ts";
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
    this.heldUntil = held.until.map((until) => until || NEVER);
    this.live = this.#total((i) => bytes[i]);
    this.inUse = this.#total((i) => bytes[i] + placed.padding[i]);
    this.held = new Series(
      end,
      held.size.length,
      held.from,
      this.heldUntil,
      (i) => held.size[i],
    );
  }

  /** The live bytes of the operators that the search found. */
  matching(matches: Matches): Series | null {
    const { bytes, name } = this.buffers.history.buffers;
    return matches && this.#total((i) => (matches[name[i]] ? bytes[i] : 0));
  }

  chunkOf(buffer: number): Chunk {
    const { bytes, name } = this.buffers.history.buffers;
    const { region, offset, padding } = this.replay.placed;
    return {
      region: region[buffer],
      offset: offset[buffer],
      size: bytes[buffer] + padding[buffer],
      kind: "used",
      requested: bytes[buffer],
      name: name[buffer],
      step: this.buffers.stepAt(this.buffers.born[buffer]),
    };
  }

  #total(bytes: (buffer: number) => number): Series {
    const { born, freed } = this.buffers;
    return new Series(this.replay.end, this.count, born, freed, bytes);
  }
}
