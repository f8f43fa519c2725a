import { exactSize, size } from "../format.ts";
import { label, line, type Context } from "../plot/paint.ts";
import type { Area, Chart, Point } from "../plot/plot.ts";
import { colour } from "../ui/theme.ts";
import type { Details } from "../ui/tooltip.ts";
import { BytesChart } from "./bytes_chart.ts";
import type { Series } from "./series.ts";

/** Live, in-use and held bytes. Past a failure, only the first are known. */
export class Timeline extends BytesChart implements Chart {
  readonly label = "Bytes over time";
  readonly #matching = this.shared.matches.map(
    (matches) => matches && this.run.buffers.liveOf((owner) => matches[owner]),
  );

  describe([px]: Point, area: Area): Details {
    const { buffers, held, inUse, live, replay } = this.run;
    const moment = this.momentAt(px, area);
    const reached = moment <= replay.end;
    const all: [string, Series | null][] = [
      ["Held", reached ? held : null],
      ["In use", reached ? inUse : null],
      ["Live", reached ? live : buffers.live],
      ["Matching", this.#matching.value],
    ];
    return {
      title: this.titleOf(moment) + (reached ? "" : ": past the failure"),
      rows: [
        ...all.flatMap(([term, series]): Details["rows"] =>
          series ? [[term, exactSize(series.values[moment])]] : [],
        ),
        ...this.markRows(px, area),
      ],
    };
  }

  /** Under a search, that of the spike which it draws there. */
  protected override momentAt(px: number, area: Area): number {
    const matching = this.#matching.value;
    if (matching) {
      const moment = this.highestAt(matching, px, area);
      if (matching.values[moment] > 0) return moment;
    }
    return super.momentAt(px, area);
  }

  protected drawMarks(context: Context, area: Area): void {
    const { buffers, held, inUse, live, replay } = this.run;
    const matching = this.#matching.value;
    if (replay.failure) this.#fill(context, area, buffers.live, "unreached");
    this.#fill(context, area, held, "held");
    this.#fill(context, area, inUse, "padding");
    this.#fill(context, area, live, matching ? "unmatched" : "requested");
    if (matching) this.#fill(context, area, matching, "requested");
    else if (buffers.leaked)
      this.#fill(context, area, buffers.leaked, "leaked");
    this.drawRefusals(context, area);
    if (!matching) this.nameLeak(context, area);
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
    this.fill(
      context,
      area,
      colour(name),
      (px) => series.values.at(this.highestAt(series, px, area)) ?? 0,
    );
  }
}
