import type { History } from "../payload.ts";

/** Later than every moment. */
export const NEVER = 0xffffffff;

/** A history's buffers, in order of birth. Each is live in [born, freed). */
export class Buffers {
  readonly history: History;
  readonly born: Uint32Array;
  readonly freed: Uint32Array;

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

  /** The names with the most bytes times lifetime, most first. */
  heaviestNames(most: number): number[] {
    const { buffers, events, names } = this.history;
    const weights = new Float64Array(names.length);
    this.born.forEach((born, i) => {
      const lifetime = Math.min(this.freed[i], events + 1) - born;
      weights[buffers.name[i]] += lifetime * buffers.bytes[i];
    });
    return [...weights.keys()]
      .filter((name) => weights[name] > 0)
      .sort((a, b) => weights[b] - weights[a])
      .slice(0, most);
  }
}
