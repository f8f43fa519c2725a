import { exactSize } from "../format.ts";
import { kindColour } from "../holders/kinds.ts";
import type { Context } from "../plot/paint.ts";
import type { Area, Chart, Point } from "../plot/plot.ts";
import { search } from "../search.ts";
import { dimmed, rgb } from "../ui/theme.ts";
import type { Details } from "../ui/tooltip.ts";
import { BytesChart } from "./bytes_chart.ts";

/** The live bytes of each kind, stacked. They depend on no allocator. */
export class KindsChart extends BytesChart implements Chart {
  readonly label = "Kinds over time";
  readonly #layers = this.run.buffers.history.owners.kinds.map((kind) => {
    const { buffers } = this.run;
    const { list } = buffers.history.owners;
    return {
      kind,
      bytes: buffers.liveOf((owner) => list[owner].kind === kind).values,
    };
  });

  describe([px]: Point, area: Area): Details {
    const moment = this.momentAt(px, area);
    return {
      title: this.titleOf(moment),
      rows: this.#layers
        .toReversed()
        .map(({ kind, bytes }) => [kind, exactSize(bytes[moment])]),
    };
  }

  protected drawMarks(context: Context, area: Area): void {
    const moments = Array.from({ length: area.right - area.left }, (_, i) =>
      this.momentAt(area.left + i, area),
    );
    const { exact } = search.value;
    // From the top down, each over the one before.
    for (let top = this.#layers.length; top > 0; top--) {
      const layers = this.#layers.slice(0, top);
      const { kind } = layers[top - 1];
      const plain = rgb(kindColour(kind));
      const isDim = exact?.field === "kind" && exact.name !== kind;
      this.fill(
        context,
        area,
        `rgb(${(isDim ? dimmed(plain) : plain).join()})`,
        (px) =>
          layers.reduce(
            (sum, { bytes }) => sum + bytes[moments[px - area.left]],
            0,
          ),
      );
    }
  }
}
