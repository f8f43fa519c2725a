import { count } from "../format.ts";
import {
  byteAxis,
  clipTo,
  eventAxis,
  label,
  line,
  type Context,
} from "../plot/paint.ts";
import type { Area, Point } from "../plot/plot.ts";
import type { Scale, Viewport } from "../plot/viewport.ts";
import type { Matches } from "../search.ts";
import type { Signal } from "../signal.ts";
import { colour } from "../ui/theme.ts";
import type { Run } from "./run.ts";

const WIDE_STEP = 48;

/** What all the charts of one history have in common. */
export interface Shared {
  time: Viewport;
  addresses: Viewport;
  moment: Signal<number>;
  matches: Signal<Matches>;
  /** The top of the byte axis. */
  mostBytes: number;
  /** Of each owner that has a colour of its own. */
  colours: (string | undefined)[];
}

/** Axes, steps, the failure and the picked moment, around a chart's marks. */
export abstract class TimeChart {
  readonly margins = { left: 68, top: 18, right: 2, bottom: 24 };
  readonly x: Viewport;

  protected readonly run: Run;
  protected readonly shared: Shared;

  constructor(run: Run, shared: Shared) {
    this.run = run;
    this.shared = shared;
    this.x = shared.time;
  }

  protected abstract byteScale(area: Area): Scale;
  protected abstract drawMarks(context: Context, area: Area): void;
  protected abstract momentAt(px: number, area: Area): number;

  protected timeScale(area: Area): Scale {
    return this.x.scale(area.left, area.right);
  }

  draw(context: Context, area: Area): void {
    const x = this.timeScale(area);
    context.save();
    clipTo(context, { ...area, top: 0 });
    this.drawMarks(context, area);
    this.#drawSteps(context, area, x);
    this.#drawFailure(context, area, x);
    const picked = x(this.shared.moment.value + 0.5);
    line(context, [picked, area.top], [picked, area.bottom], "ink");
    context.fillStyle = colour("ink");
    context.fillRect(Math.floor(picked) - 2, area.top - 5, 5, 5);
    context.restore();
    byteAxis(context, area, this.byteScale(area));
    eventAxis(context, area, x);
  }

  pick([px]: Point, area: Area): void {
    this.shared.moment.value = this.momentAt(px, area);
  }

  #drawSteps(context: Context, area: Area, x: Scale): void {
    const { moment: starts, label: labels } = this.run.buffers.history.steps;
    const [low, high] = this.x.value;
    let lineRoom = -Infinity;
    let labelRoom = -Infinity;
    for (let i = 0; i < starts.length && starts[i] < high; i++) {
      if (starts[i + 1] <= low) continue;
      const at = Math.max(x(starts[i]), area.left - 1);
      // A short step must not take the label of a long one after it.
      const endOf = (step: number) => x(starts.at(step + 1) ?? high);
      const yields =
        endOf(i) - at < WIDE_STEP && endOf(i + 1) - endOf(i) > WIDE_STEP;
      if (at < lineRoom || yields) continue;
      lineRoom = at + 12;
      line(context, [at, 2], [at, area.top], "hatch");
      if (at < labelRoom) continue;
      const text = labelRoom < 0 ? `step ${labels[i]}` : labels[i];
      label(context, text, [at + 4, 8], colour("muted"));
      labelRoom = at + context.measureText(text).width + 8;
    }
  }

  #drawFailure(context: Context, area: Area, x: Scale): void {
    const { failure, end } = this.run.replay;
    if (!failure) return;
    const at = x(end + 0.5);
    const text = `out of memory at event ${count(end)}`;
    line(context, [at, area.top], [at, area.bottom], "blocker");
    if (at + context.measureText(text).width + 12 > area.right) return;
    context.fillStyle = colour("card");
    context.fillRect(
      at + 4,
      area.bottom - 20,
      context.measureText(text).width + 8,
      16,
    );
    label(context, text, [at + 8, area.bottom - 12], colour("failed"));
  }
}
