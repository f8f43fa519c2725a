import { count } from "../format.ts";
import { button, div, el } from "../ui/dom.ts";
import type { Run } from "./run.ts";
import type { Shared } from "./time_chart.ts";

/** Chooses the moment whose state is shown. */
export function momentPicker(
  runs: Run[],
  last: number,
  shared: Shared,
): HTMLElement {
  const { moment, time } = shared;
  const go = (to: number) => {
    moment.value = to;
    time.reveal(to);
  };
  const slider = el("input", {
    type: "range",
    min: "0",
    max: String(last),
    ariaLabel: "Moment",
    oninput: () => go(slider.valueAsNumber),
  });
  const readout = el("output");
  moment.watch((picked) => {
    slider.valueAsNumber = picked;
    readout.value = `event ${count(picked)} of ${count(last)}`;
  });

  const peak = runs.reduce((a, b) => (b.live.peak > a.live.peak ? b : a));
  const failures = runs.flatMap(({ replay }, index) => {
    const text = runs.length > 1 ? `Failure of ${runLetter(index)}` : "Failure";
    return replay.failure ? [button(text, () => go(replay.end))] : [];
  });
  return div(
    "card picker",
    el("h2", {}, "Moment"),
    slider,
    readout,
    button("Peak", () => go(peak.live.peakMoment)),
    ...failures,
    button("End", () => go(last)),
  );
}

export function runLetter(index: number): string {
  return "AB"[index];
}
