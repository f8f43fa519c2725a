import type { History } from "../payload.ts";
import { Series } from "./series.ts";

/** Later than every moment. */
export const NEVER = 0xffffffff;

/** A history's buffers, in order of birth. Each is live in [born, freed). */
export class Buffers {
  readonly history: History;
  readonly born: Uint32Array;
  readonly freed: Uint32Array;
  /** Over the whole history, however far a replay gets. */
  readonly live: Series;
  /** The part of that which leaks. Null if none does. */
  readonly leaked: Series | null;

  constructor(history: History) {
    const { wait, lifetime } = history.buffers;
    this.history = history;
    this.born = new Uint32Array(wait.length);
    this.freed = new Uint32Array(wait.length);
    for (let i = 0, moment = 0; i < wait.length; i++) {
      moment += wait[i];
      this.born[i] = moment;
      this.freed[i] = lifetime[i] === 0 ? NEVER : moment + lifetime[i];
    }
    this.live = this.liveOf(() => true);
    const { list } = history.owners;
    this.leaked =
      history.leaks.length > 0
        ? this.liveOf((owner) => list[owner].leaked)
        : null;
  }

  /** The live bytes of some of the owners. */
  liveOf(includes: (owner: number) => boolean): Series {
    const { bytes, owner } = this.history.buffers;
    return new Series(
      this.history.events,
      bytes.length,
      this.born,
      this.freed,
      (i) => (includes(owner[i]) ? bytes[i] : 0),
    );
  }

  liveAt(moment: number): number[] {
    const { born, freed } = this;
    const live = [];
    for (let i = 0; i < born.length && born[i] <= moment; i++) {
      if (moment < freed[i] && !this.isRefused(i)) live.push(i);
    }
    return live;
  }

  /** Whether it only stands for the request that the job died of. */
  isRefused(buffer: number): boolean {
    return this.born[buffer] === this.history.death?.moment;
  }

  idOf(buffer: number): string {
    return this.history.buffers.id.at(buffer) ?? String(buffer + 1);
  }

  stepAt(moment: number): string | null {
    const { steps } = this.history;
    let low = 0;
    for (let high = steps.moment.length; low < high;) {
      const middle = (low + high) >>> 1;
      if (steps.moment[middle] <= moment) low = middle + 1;
      else high = middle;
    }
    return low === 0 ? null : steps.label[low - 1];
  }

  /** The operators with the most bytes times lifetime, most first. */
  heaviestOperators(most: number): string[] {
    const { buffers, events, owners } = this.history;
    const ofOwner = new Float64Array(owners.list.length);
    this.born.forEach((born, i) => {
      const lifetime = Math.min(this.freed[i], events + 1) - born;
      ofOwner[buffers.owner[i]] += lifetime * buffers.bytes[i];
    });
    const weights = new Map<string, number>();
    owners.list.forEach(({ operator }, i) => {
      if (ofOwner[i] > 0)
        weights.set(operator, (weights.get(operator) ?? 0) + ofOwner[i]);
    });
    return [...weights]
      .sort((a, b) => b[1] - a[1])
      .slice(0, most)
      .map(([operator]) => operator);
  }
}
