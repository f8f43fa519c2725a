import { count } from "../format.ts";
import { holdersCard } from "../holders/card.ts";
import { stacksCard } from "../holders/stacks_card.ts";
import type { History } from "../payload.ts";
import { MemoryCards } from "../state/cards.ts";
import { changingText, div, notes } from "../ui/dom.ts";
import { Buffers } from "./buffers.ts";
import { chartsOf } from "./charts.ts";
import { largestCard } from "./largest.ts";
import { holdingsAt, memoryAt } from "./moment.ts";
import { momentPicker, runLetter } from "./picker.ts";
import { Run } from "./run.ts";
import { caveats, historyAnswer, runVerdict } from "./summary.ts";

/** "event 7, step 2: the peak". */
function nameOf(moment: number, { buffers, replay }: Run): string {
  const step = buffers.stepAt(moment);
  const text = `event ${count(moment)}${step === null ? "" : `, step ${step}`}`;
  if (replay.failure && moment === replay.end) return `${text}: the failure`;
  return moment === buffers.history.peak.moment ? `${text}: the peak` : text;
}

export function historyView(history: History): HTMLElement {
  const buffers = new Buffers(history);
  const runs = history.replays.map((replay) => new Run(buffers, replay));
  const prefixes = runs.map((_, i) =>
    runs.length > 1 ? `${runLetter(i)} · ` : "",
  );
  const titles = runs.map(({ replay }, i) => prefixes[i] + replay.options);
  const { element: charts, shared } = chartsOf(runs, titles);
  const { moment } = shared;

  const holdings = runs.map((run) => moment.map((at) => holdingsAt(run, at)));
  const answers = runs.map((run, i) => {
    const cards = [runVerdict(run, titles[i])];
    // A replay that runs to the end must not hide what the history itself says.
    const leads =
      !run.replay.failure &&
      (history.hasLeak || history.owners.kinds.length > 0);
    if (i === 0) cards.splice(leads ? 0 : 1, 0, historyAnswer(history));
    const when = moment.map((at) => `${prefixes[i]}At ${nameOf(at, run)}`);
    return div(
      "columns",
      div("stack", ...cards),
      holdersCard(changingText(when), holdings[i]),
    );
  });

  const states = runs.map((run, i) => {
    const reached = moment.map((at) => Math.min(at, run.replay.end));
    const title = reached.map(
      (at) => `${prefixes[i]}Map at ${nameOf(at, run)}`,
    );
    return new MemoryCards(
      changingText(title),
      reached.map((at) => memoryAt(run, at)),
    );
  });
  const reveal = (buffer: number) => {
    moment.value = buffers.born[buffer];
    shared.time.reveal(moment.value);
    runs.forEach((run, i) => {
      if (buffer < run.count) states[i].reveal(run.chunkOf(buffer));
    });
  };

  return div(
    "stack",
    ...notes(caveats(history)),
    ...answers,
    charts,
    momentPicker(runs, shared),
    div(
      "columns",
      stacksCard(holdings[0]),
      largestCard(buffers, shared.matches, reveal),
    ),
    div("columns", ...states.map(({ element }) => element)),
  );
}
