import { scaleLinear } from "d3-scale";
import { count } from "../format.ts";
import type { Context } from "../plot/paint.ts";
import type { Area } from "../plot/plot.ts";
import type { Scale } from "../plot/viewport.ts";
import { TimeChart } from "./time_chart.ts";

/** Bytes against time, in columns of a pixel. Each shows its highest moment. */
export abstract class BytesChart extends TimeChart {
  readonly inputs = [this.shared.moment, this.shared.matches];

  protected byteScale(area: Area): Scale {
    return scaleLinear([0, this.shared.mostBytes], [area.bottom, area.top]);
  }

  protected momentAt(px: number, area: Area): number {
    const x = this.timeScale(area);
    const column = Math.floor(px);
    return this.run.buffers.live.highest(
      x.invert(column),
      x.invert(column + 1),
    );
  }

  protected titleOf(moment: number): string {
    const step = this.run.buffers.stepAt(moment);
    return `Event ${count(moment)}${step === null ? "" : `, step ${step}`}`;
  }

  /** Fills each column as high as `bytesAt` says. */
  protected fill(
    context: Context,
    area: Area,
    style: string,
    bytesAt: (px: number) => number,
  ): void {
    const y = this.byteScale(area);
    // The overlap leaves no seam on a screen with a fractional pixel ratio.
    const width = devicePixelRatio % 1 ? 1.5 : 1;
    context.fillStyle = style;
    for (let px = area.left; px < area.right; px++) {
      const top = y(bytesAt(px));
      context.fillRect(px, top, width, area.bottom - top);
    }
  }
}
