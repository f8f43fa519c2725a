import { scaleLinear } from "d3-scale";
import { count, exactSize, size } from "../format.ts";
import { flag, type Context } from "../plot/paint.ts";
import type { Area } from "../plot/plot.ts";
import type { Scale } from "../plot/viewport.ts";
import { colour } from "../ui/theme.ts";
import type { Details } from "../ui/tooltip.ts";
import type { Series } from "./series.ts";
import { TimeChart } from "./time_chart.ts";

const REFUSAL_WIDTH = 12;

/** Bytes against time, in columns of a pixel. Each shows its highest moment. */
export abstract class BytesChart extends TimeChart {
  readonly inputs = [this.shared.moment, this.shared.matches];

  protected byteScale(area: Area): Scale {
    return scaleLinear([0, this.shared.mostBytes], [area.bottom, area.top]);
  }

  protected momentAt(px: number, area: Area): number {
    return this.highestAt(this.run.buffers.live, px, area);
  }

  /** The moment that the column at `px` shows of `series`. */
  protected highestAt(series: Series, px: number, area: Area): number {
    const x = this.timeScale(area);
    const column = Math.floor(px);
    return series.highest(x.invert(column), x.invert(column + 1));
  }

  /** What the marks of leaks and refusals say at that place. */
  protected markRows(px: number, area: Area): Details["rows"] {
    const { history, leaked } = this.run.buffers;
    const x = this.timeScale(area);
    const bytes = leaked?.values[this.momentAt(px, area)];
    const refusal = history.refusals.findLast(({ moment }) => {
      const before = x(moment + 0.5) - px;
      return before >= -2 && before <= REFUSAL_WIDTH;
    });
    const rows: Details["rows"] = [];
    if (bytes) rows.push(["Leaked", exactSize(bytes)]);
    if (refusal) rows.push(["Refused request", exactSize(refusal.bytes)]);
    return rows;
  }

  /** Names the fastest leak, in the chart's corner. */
  protected nameLeak(context: Context, area: Area): void {
    const { death, leaks } = this.run.buffers.history;
    const leak = leaks.at(0);
    if (!leak) return;
    const source = leak.line ?? leak.op_name ?? "(unnamed)";
    const text = `leak: ${source}, ${size(leak.bytes_per_step)} a step`;
    flag(context, area, text, [area.right, area.bottom - (death ? 30 : 12)]);
  }

  /** Each is an empty box on top of what was live. */
  protected drawRefusals(context: Context, area: Area): void {
    const { history, live } = this.run.buffers;
    const x = this.timeScale(area);
    const y = this.byteScale(area);
    context.save();
    context.strokeStyle = colour("blocker");
    context.lineWidth = 2;
    context.setLineDash([3, 2]);
    let room = area.right + REFUSAL_WIDTH;
    for (const { moment, bytes } of history.refusals.toReversed()) {
      const at = x(moment + 0.5);
      if (at > room || at < area.left) continue;
      room = at - REFUSAL_WIDTH;
      const bottom = y(live.values[moment]);
      const top = Math.max(area.top, y(live.values[moment] + bytes));
      context.strokeRect(room, top, REFUSAL_WIDTH, Math.max(2, bottom - top));
    }
    context.restore();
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
