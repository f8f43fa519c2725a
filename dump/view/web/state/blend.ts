import type { Rgb } from "../ui/theme.ts";

/**
 * One line of pixels. Chunks narrower than a pixel share it by their widths,
 * so none is lost and none is exaggerated.
 */
export class BlendedLine {
  readonly #width: number;
  readonly #sums: Float32Array;

  constructor(width: number) {
    this.#width = width;
    this.#sums = new Float32Array(4 * width);
  }

  add(from: number, to: number, [red, green, blue]: Rgb): void {
    const sums = this.#sums;
    const end = Math.min(to, this.#width);
    for (let x = Math.max(0, Math.floor(from)); x < end; x++) {
      const share = Math.min(x + 1, to) - Math.max(x, from);
      sums[4 * x] += share * red;
      sums[4 * x + 1] += share * green;
      sums[4 * x + 2] += share * blue;
      sums[4 * x + 3] += share;
    }
  }

  pixels(): ImageData {
    const image = new ImageData(this.#width, 1);
    this.#sums.forEach((sum, i) => {
      image.data[i] = i % 4 === 3 ? 255 * sum : sum / this.#sums[i | 3];
    });
    return image;
  }
}
