import { count, size } from "../format.ts";
import { holdersCard } from "../holders/card.ts";
import { stacksCard } from "../holders/stacks_card.ts";
import type { History, Report } from "../payload.ts";
import { finding, matchesOf, type View } from "../search.ts";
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
  if (moment === buffers.history.death?.moment)
    return `${text}: the job's failure`;
  return moment === buffers.history.peak.moment ? `${text}: the peak` : text;
}

function foundBuffers(buffers: Buffers): string {
  const { death, owners } = buffers.history;
  const matches = matchesOf(owners);
  if (!matches) return "";
  const { owner } = buffers.history.buffers;
  const found = owner.filter((of, i) => matches[of] && !buffers.isRefused(i));
  const { peak } = buffers.liveOf((of) => matches[of]);
  const all = owner.length - (death ? 1 : 0);
  return finding(found.length, all, "buffer", `up to ${size(peak)} at once`);
}

export function historyView(history: History, reports: Report[]): View {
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
    const cards = [runVerdict(run, titles[i], reports)];
    const { failure, end, limit } = run.replay;
    const { death, hasLeak, owners } = history;
    // A replay that runs to the end must not hide what the history itself says.
    const leads =
      !failure &&
      (hasLeak ||
        owners.kinds.length > 0 ||
        (death !== null && limit === null));
    // One that dies as the job did has said it all.
    if (i === 0 && !(failure && end === death?.moment)) {
      cards.splice(leads ? 0 : 1, 0, historyAnswer(history));
    }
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

  const element = div(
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
  return { element, found: () => foundBuffers(buffers) };
}
