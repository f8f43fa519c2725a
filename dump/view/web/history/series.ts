const BLOCK = 32;

/** Bytes at each moment from 0 to `end`. */
export class Series {
  readonly values: Float64Array;
  readonly peakMoment: number;
  /** For each block of moments, the one with the highest value. */
  readonly #blockPeaks: Uint32Array;

  /** Sums `count` things, of which the i-th is there in [from[i], until[i]). */
  constructor(
    end: number,
    count: number,
    from: ArrayLike<number>,
    until: ArrayLike<number>,
    bytes: (index: number) => number,
  ) {
    const values = new Float64Array(end + 1);
    for (let i = 0; i < count; i++) {
      const amount = bytes(i);
      values[from[i]] += amount;
      if (until[i] <= end) values[until[i]] -= amount;
    }
    const peaks = new Uint32Array(Math.ceil(values.length / BLOCK));
    for (let moment = 1; moment <= end; moment++) {
      values[moment] += values[moment - 1];
      const block = Math.floor(moment / BLOCK);
      if (moment % BLOCK === 0 || values[moment] > values[peaks[block]]) {
        peaks[block] = moment;
      }
    }
    this.values = values;
    this.#blockPeaks = peaks;
    this.peakMoment = this.highest(0, values.length);
  }

  get peak(): number {
    return this.values[this.peakMoment];
  }

  /** The moment of the highest value in [from, to), which is not empty. */
  highest(from: number, to: number): number {
    const { values } = this;
    const end = Math.min(to, values.length);
    let best = Math.floor(from);
    for (let moment = best + 1; moment < end;) {
      const whole = moment % BLOCK === 0 && moment + BLOCK <= end;
      const candidate = whole ? this.#blockPeaks[moment / BLOCK] : moment;
      if (values[candidate] > values[best]) best = candidate;
      moment += whole ? BLOCK : 1;
    }
    return best;
  }
}
