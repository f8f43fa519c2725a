import { count } from "../format.ts";
import { button, div, el, paragraphs } from "../ui/dom.ts";
import type { Run } from "./run.ts";
import type { Shared } from "./time_chart.ts";

/** Chooses the moment whose state is shown. */
export function momentPicker(runs: Run[], shared: Shared): HTMLElement {
  const { death, events: last, peak } = runs[0].buffers.history;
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

  const failures = runs.flatMap(({ replay }, index) => {
    const text = runs.length > 1 ? `Failure of ${runLetter(index)}` : "Failure";
    return replay.failure ? [button(text, () => go(replay.end))] : [];
  });
  if (
    death &&
    !runs.some(({ replay }) => replay.failure && replay.end === death.moment)
  ) {
    failures.push(button("The job's failure", () => go(death.moment)));
  }
  const stops = runs.map(({ replay }, index) => {
    if (!replay.failure || replay.end === last) return "";
    const name = runs.length > 1 ? `Replay ${runLetter(index)}` : "The replay";
    return `${name} stops at its failure, event ${count(replay.end)}. Later moments have holders, but no addresses and no map.`;
  });
  return div(
    "card picker",
    el("h2", {}, "Moment"),
    slider,
    readout,
    div(
      "choices",
      button("Peak", () => go(peak.moment)),
      ...failures,
      button("End", () => go(last)),
    ),
    ...paragraphs("hint", stops),
  );
}

export function runLetter(index: number): string {
  return "AB"[index];
}
