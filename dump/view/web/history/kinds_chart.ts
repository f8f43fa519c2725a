import { exactSize } from "../format.ts";
import { kindColour } from "../holders/kinds.ts";
import type { Context } from "../plot/paint.ts";
import type { Area, Chart, Point } from "../plot/plot.ts";
import { search } from "../search.ts";
import { colour, dimmed, rgb } from "../ui/theme.ts";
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
      rows: [
        ...this.#layers
          .toReversed()
          .map(({ kind, bytes }): [string, string] => [
            kind,
            exactSize(bytes[moment]),
          ]),
        ...this.markRows(px, area),
      ],
    };
  }

  protected drawMarks(context: Context, area: Area): void {
    const moments = Array.from({ length: area.right - area.left }, (_, i) =>
      this.momentAt(area.left + i, area),
    );
    const { exact } = search.value;
    const { leaked, live } = this.run.buffers;
    const at = (px: number) => moments[px - area.left];
    // From the top down, each over the one before. Leaks are of the last kind.
    if (leaked) {
      this.fill(context, area, colour("leaked"), (px) => live.values[at(px)]);
    }
    for (let top = this.#layers.length; top > 0; top--) {
      const layers = this.#layers.slice(0, top);
      const { kind } = layers[top - 1];
      const plain = rgb(kindColour(kind));
      const isDim = exact?.field === "kind" && exact.name !== kind;
      const apart = top === this.#layers.length ? leaked : null;
      this.fill(
        context,
        area,
        `rgb(${(isDim ? dimmed(plain) : plain).join()})`,
        (px) =>
          layers.reduce((sum, { bytes }) => sum + bytes[at(px)], 0) -
          (apart?.values[at(px)] ?? 0),
      );
    }
    this.drawRefusals(context, area);
    this.nameLeak(context, area);
  }
}
