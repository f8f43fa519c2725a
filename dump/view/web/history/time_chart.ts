import { count } from "../format.ts";
import {
  byteAxis,
  clipTo,
  eventAxis,
  flag,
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
    const picked = x(this.shared.moment.value + 0.5);
    line(context, [picked, area.top], [picked, area.bottom], "ink");
    context.fillStyle = colour("ink");
    context.fillRect(Math.floor(picked) - 2, area.top - 5, 5, 5);
    this.#drawFailures(context, area, x);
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

  #drawFailures(context: Context, area: Area, x: Scale): void {
    const { failure, end } = this.run.replay;
    const { death } = this.run.buffers.history;
    const mark = (moment: number, text: string, height: number) => {
      const at = x(moment + 0.5);
      if (at < area.left || at > area.right) return;
      context.fillStyle = colour("blocker");
      const left = Math.min(Math.floor(at), area.right - 2);
      context.fillRect(left, area.top, 2, area.bottom - area.top);
      flag(context, area, text, [at, area.bottom - height]);
    };
    if (death) mark(death.moment, "the job ran out of memory", 12);
    if (failure && end !== death?.moment) {
      mark(end, `out of memory at event ${count(end)}`, death ? 30 : 12);
    }
  }
}
