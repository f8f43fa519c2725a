import { scaleLinear } from "d3-scale";
import { count, exactSize, size } from "../format.ts";
import { label, line, type Context } from "../plot/paint.ts";
import type { Area, Chart, Point } from "../plot/plot.ts";
import type { Scale } from "../plot/viewport.ts";
import { colour } from "../ui/theme.ts";
import type { Details } from "../ui/tooltip.ts";
import type { Series } from "./series.ts";
import { TimeChart } from "./time_chart.ts";

/** Live, in-use and held bytes over time. A pixel shows its highest moment. */
export class Timeline extends TimeChart implements Chart {
  readonly label = "Bytes over time";
  readonly inputs = [this.shared.moment, this.shared.matches];
  readonly #matching = this.shared.matches.map((matches) =>
    this.run.matching(matches),
  );

  describe([px]: Point, area: Area): Details | null {
    const { buffers, held, inUse, live, replay } = this.run;
    const moment = this.momentAt(px, area);
    if (moment > replay.end) return null;
    const all: [string, Series | null][] = [
      ["Held", held],
      ["In use", inUse],
      ["Live", live],
      ["Matching", this.#matching.value],
    ];
    const step = buffers.stepAt(moment);
    return {
      title: `Event ${count(moment)}${step === null ? "" : `, step ${step}`}`,
      rows: all.flatMap(([term, series]) =>
        series ? [[term, exactSize(series.values[moment])]] : [],
      ),
    };
  }

  protected byteScale(area: Area): Scale {
    return scaleLinear([0, this.shared.mostBytes], [area.bottom, area.top]);
  }

  protected momentAt(px: number, area: Area): number {
    const x = this.timeScale(area);
    const column = Math.floor(px);
    return this.run.live.highest(x.invert(column), x.invert(column + 1));
  }

  protected drawMarks(context: Context, area: Area): void {
    const { held, inUse, live, replay } = this.run;
    const matching = this.#matching.value;
    this.#fill(context, area, held, "held");
    this.#fill(context, area, inUse, "padding");
    this.#fill(context, area, live, matching ? "unmatched" : "requested");
    if (matching) this.#fill(context, area, matching, "requested");
    if (replay.limit === null) return;

    const text = `limit ${size(replay.limit)}`;
    const at = this.byteScale(area)(replay.limit);
    const start = area.left + 6;
    if (at < area.top) {
      label(context, `↑ ${text}`, [start, area.top + 8], colour("failed"));
    } else {
      line(context, [area.left, at], [area.right, at], "failed", [5, 3]);
      label(context, text, [start, at - 7], colour("failed"));
    }
  }

  #fill(context: Context, area: Area, series: Series, name: string): void {
    const x = this.timeScale(area);
    const y = this.byteScale(area);
    context.fillStyle = colour(name);
    for (let px = area.left; px < area.right; px++) {
      const moment = series.highest(x.invert(px), x.invert(px + 1));
      if (moment >= series.values.length) break;
      const top = y(series.values[moment]);
      // The overlap leaves no seam on a screen with a fractional pixel ratio.
      context.fillRect(
        px,
        top,
        devicePixelRatio % 1 ? 1.5 : 1,
        area.bottom - top,
      );
    }
  }
}
