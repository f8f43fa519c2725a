import { count } from "../format.ts";
import type { History } from "../payload.ts";
import { interactivePlot, zoomButtons } from "../plot/controls.ts";
import { Viewport } from "../plot/viewport.ts";
import { matchesOf, operatorButton } from "../search.ts";
import { Signal } from "../signal.ts";
import { chunksCard } from "../state/chunks.ts";
import { holesCard } from "../state/holes.ts";
import { mapCard } from "../state/map_card.ts";
import type { Memory } from "../state/memory.ts";
import { operatorsCard } from "../state/operators.ts";
import { card, changingText, div, el, key, notes } from "../ui/dom.ts";
import { AddressChart } from "./addresses.ts";
import { Buffers } from "./buffers.ts";
import { memoryAt } from "./moment.ts";
import { momentPicker, runLetter } from "./picker.ts";
import { OPERATOR_COLOURS } from "./picture.ts";
import { Run } from "./run.ts";
import { caveats, runVerdict } from "./summary.ts";
import type { Shared } from "./time_chart.ts";
import { Timeline } from "./timeline.ts";

/** A limit further than this above the peak would flatten the chart. */
const FURTHEST_LIMIT = 4;

function sharedBy(runs: Run[], last: number): Shared {
  const { buffers, live } = runs[0];
  const most = (of: (run: Run) => number) => Math.max(1, ...runs.map(of));
  const peak = most((run) => run.held.peak);
  const limit = most(({ replay: { limit } }) =>
    limit !== null && limit <= FURTHEST_LIMIT * peak ? limit : 0,
  );
  const failed = runs.find(({ replay }) => replay.failure);
  return {
    time: new Viewport(last + 1, 4),
    addresses: new Viewport(
      most((run) => run.addressExtent),
      1024,
    ),
    moment: new Signal(failed?.replay.end ?? live.peakMoment),
    matches: matchesOf(buffers.history.names),
    mostBytes: Math.max(1.03 * peak, 1.12 * limit),
    coloured: buffers.heaviestNames(OPERATOR_COLOURS),
  };
}

function chartsCard(
  runs: Run[],
  titles: string[],
  shared: Shared,
): HTMLElement {
  const { names } = runs[0].buffers.history;
  const timelines = runs.map((run, i) =>
    div(
      "",
      runs.length > 1 ? el("h3", {}, titles[i]) : null,
      interactivePlot(new Timeline(run, shared), "timeline"),
    ),
  );
  const addressCharts = runs.map((run) =>
    interactivePlot(new AddressChart(run, shared), "addresses"),
  );
  const totals = div(
    "legend",
    key("requested", "live: requested by buffers"),
    key("padding", "in use: with padding"),
    key("held", "held: with free memory"),
  );
  const operators = div(
    "legend",
    ...shared.coloured.map((name, rank) =>
      key(`operator-${rank}`, operatorButton(names[name])),
    ),
    key("other", "others"),
    key("free", "free"),
    runs.some(({ bases }) => bases.length > 1)
      ? key("boundary", "region boundary")
      : null,
  );
  return card(
    "Bytes over time",
    "Click a moment to see the state then.",
    div("toolbar", totals, zoomButtons("time", shared.time)),
    div("columns", ...timelines),
    el(
      "header",
      {},
      el("h2", {}, "Address against time"),
      el(
        "p",
        { className: "hint" },
        "A rectangle per buffer: as wide as its life, as tall as its size.",
      ),
    ),
    div("toolbar", operators, zoomButtons("address", shared.addresses)),
    div("columns", ...addressCharts),
  );
}

function stateColumn(
  title: Signal<string>,
  memory: Signal<Memory>,
): HTMLElement {
  return div(
    "stack",
    mapCard(changingText(title), memory),
    div("columns", holesCard(memory), chunksCard(memory)),
  );
}

export function historyView(history: History): HTMLElement {
  const buffers = new Buffers(history);
  const runs = history.replays.map((replay) => new Run(buffers, replay));
  const last = Math.max(...runs.map(({ replay }) => replay.end));
  const shared = sharedBy(runs, last);

  const prefixes = runs.map((_, i) =>
    runs.length > 1 ? `${runLetter(i)} · ` : "",
  );
  const titles = runs.map(({ replay }, i) => prefixes[i] + replay.options);
  const moments = runs.map(({ replay }) =>
    shared.moment.map((moment) => Math.min(moment, replay.end)),
  );
  const memories = runs.map((run, i) =>
    moments[i].map((at) => memoryAt(run, at)),
  );
  const when = (i: number, lead: string) =>
    moments[i].map((moment) => {
      const { live, replay } = runs[i];
      const step = buffers.stepAt(moment);
      let text = `${prefixes[i]}${lead} event ${count(moment)}`;
      if (step !== null) text += `, step ${step}`;
      if (replay.failure && moment === replay.end)
        return `${text}: the failure`;
      return moment === live.peakMoment ? `${text}: the peak` : text;
    });

  const longest = runs.findIndex(({ replay }) => replay.end === last);
  return div(
    "stack",
    ...notes(caveats(history)),
    div(
      "columns",
      div("stack", ...runs.map((run, i) => runVerdict(run, titles[i]))),
      operatorsCard(changingText(when(longest, "At")), memories[longest]),
    ),
    chartsCard(runs, titles, shared),
    momentPicker(runs, last, shared),
    div(
      "columns",
      ...memories.map((memory, i) => stateColumn(when(i, "Map at"), memory)),
    ),
  );
}
