import { scaleLinear, type ScaleLinear } from "d3-scale";
import { Signal } from "../signal.ts";

export type Scale = ScaleLinear<number, number>;

/** The visible part of an axis that runs from 0 to `extent`. */
export class Viewport extends Signal<[low: number, high: number]> {
  readonly #extent: number;
  readonly #narrowest: number;
  /** A position that zooming by buttons or keys keeps in sight. */
  focus: number | null = null;

  constructor(extent: number, narrowest: number) {
    super([0, extent]);
    this.#extent = extent;
    this.#narrowest = Math.min(narrowest, extent);
  }

  get magnification(): number {
    return this.#extent / (this.value[1] - this.value[0]);
  }

  /** Where the focus is, as a fraction of the visible part; else its middle. */
  get anchor(): number {
    const [low, high] = this.value;
    const { focus } = this;
    if (focus === null || focus < low || focus > high) return 0.5;
    return (focus - low) / (high - low);
  }

  scale(from: number, to: number): Scale {
    return scaleLinear(this.value, [from, to]);
  }

  /** Magnifies about `anchor`, a fraction of the visible part. */
  zoom(factor: number, anchor: number): void {
    const [low, high] = this.value;
    const span = Math.max(this.#narrowest, (high - low) / factor);
    this.#show(low + anchor * (high - low - span), span);
  }

  /** Moves by a fraction of the visible part. */
  pan(fraction: number): void {
    const [low, high] = this.value;
    this.#show(low + fraction * (high - low), high - low);
  }

  /** Centres on `position` if it is out of sight. */
  reveal(position: number): void {
    const [low, high] = this.value;
    if (position >= low && position <= high) return;
    this.#show(position - (high - low) / 2, high - low);
  }

  /** Centres on a stretch, close enough that it fills `share` of the view. */
  frame(start: number, length: number, share: number): void {
    const span = Math.max(this.#narrowest, length / share);
    this.#show(start + (length - span) / 2, span);
  }

  reset(): void {
    this.#show(0, this.#extent);
  }

  #show(low: number, span: number): void {
    span = Math.min(span, this.#extent);
    low = Math.max(0, Math.min(low, this.#extent - span));
    if (low === this.value[0] && low + span === this.value[1]) return;
    this.value = [low, low + span];
  }
}
