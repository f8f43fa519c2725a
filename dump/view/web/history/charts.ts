// The charts of one history, which share their time axis, search and moment.
import { kindColour } from "../holders/kinds.ts";
import { interactivePlot, zoomButtons } from "../plot/controls.ts";
import { Viewport } from "../plot/viewport.ts";
import { matchesOf, nameButton, search, type Field } from "../search.ts";
import { Signal } from "../signal.ts";
import { div, el, key, type Child } from "../ui/dom.ts";
import { AddressChart } from "./addresses.ts";
import type { Buffers } from "./buffers.ts";
import { KindsChart } from "./kinds_chart.ts";
import type { Run } from "./run.ts";
import type { Shared } from "./time_chart.ts";
import { Timeline } from "./timeline.ts";

/** A limit further than this above the peak would flatten the chart. */
const FURTHEST_LIMIT = 4;
/** How many operators theme.css has a colour for. */
const OPERATOR_COLOURS = 6;

interface Palette {
  field: Field;
  colours: Map<string, string>;
}

/** By kind where the file tells kinds, else by operator. */
function paletteOf(buffers: Buffers): Palette {
  const { kinds } = buffers.history.owners;
  if (kinds.length > 0) {
    return {
      field: "kind",
      colours: new Map(kinds.map((kind) => [kind, kindColour(kind)])),
    };
  }
  const heaviest = buffers.heaviestOperators(OPERATOR_COLOURS);
  return {
    field: "operator",
    colours: new Map(heaviest.map((name, rank) => [name, `operator-${rank}`])),
  };
}

function keysOf({ field, colours }: Palette): HTMLElement[] {
  const keys = [...colours].map(([name, colour]) =>
    key(colour, nameButton(field, name)),
  );
  return field === "kind" ? keys : [...keys, key("other", "others")];
}

function sharedBy(runs: Run[], { field, colours }: Palette): Shared {
  const { history, live } = runs[0].buffers;
  const most = (of: (run: Run) => number) => Math.max(1, ...runs.map(of));
  const { death } = history;
  const wanted = death ? live.values[death.moment] + death.bytes : 0;
  const peak = Math.max(
    live.peak,
    // A request far above the rest would flatten the chart too.
    Math.min(wanted, FURTHEST_LIMIT * live.peak),
    most((run) => run.held.peak),
  );
  const limit = most(({ replay: { limit } }) =>
    limit !== null && limit <= FURTHEST_LIMIT * peak ? limit : 0,
  );
  const failed = runs.find(({ replay }) => replay.failure);
  const time = new Viewport(history.events + 1, 4);
  const moment = new Signal(
    failed?.replay.end ?? history.death?.moment ?? history.peak.moment,
  );
  moment.watch((picked) => (time.focus = picked + 0.5));
  return {
    time,
    addresses: new Viewport(
      most((run) => run.addressExtent),
      1024,
    ),
    moment,
    matches: search.map(() => matchesOf(history.owners)),
    mostBytes: Math.max(1.03 * peak, 1.12 * limit),
    colours: history.owners.list.map((owner) => colours.get(owner[field])),
  };
}

function section(
  title: string,
  hint: string,
  keys: Child[],
  zoom: Child,
  plots: HTMLElement[],
): HTMLElement[] {
  return [
    el("header", {}, el("h2", {}, title), el("p", { className: "hint" }, hint)),
    div("toolbar", div("legend", ...keys), zoom),
    div("columns", ...plots),
  ];
}

export function chartsOf(
  runs: Run[],
  titles: string[],
): { element: HTMLElement; shared: Shared } {
  const palette = paletteOf(runs[0].buffers);
  const shared = sharedBy(runs, palette);
  const failed = runs.find(({ replay }) => replay.failure);
  const titled = (plot: HTMLElement, i: number) =>
    div("", runs.length > 1 ? el("h3", {}, titles[i]) : null, plot);

  const { history, leaked } = runs[0].buffers;
  const marks = () => [
    leaked && key("leaked", "leaked"),
    history.refusals.length > 0 ? key("refused", "refused request") : null,
  ];
  const kinds =
    palette.field === "kind"
      ? section(
          "Kinds over time",
          "Live bytes, whatever the allocator.",
          [...keysOf(palette), ...marks()],
          null,
          [
            interactivePlot(
              new KindsChart(failed ?? runs[0], shared),
              "timeline",
            ),
          ],
        )
      : [];
  const bytes = section(
    "Bytes over time",
    "Choose a moment to see the state then.",
    [
      key("requested", "live: requested by buffers"),
      key("padding", "in use: with padding"),
      key("held", "held: with free memory"),
      failed && failed.replay.end < history.events
        ? key("unreached", "live, past the failure")
        : null,
      ...marks(),
    ],
    zoomButtons("time", shared.time),
    runs
      .map((run) => interactivePlot(new Timeline(run, shared), "timeline"))
      .map(titled),
  );
  const addresses = section(
    "Address against time",
    "A rectangle per buffer: as wide as its life, as tall as its size.",
    [
      ...keysOf(palette),
      key("free", "free"),
      runs.some(({ bases }) => bases.length > 1)
        ? key("boundary", "region boundary")
        : null,
    ],
    zoomButtons("address", shared.addresses),
    runs
      .map((run) => interactivePlot(new AddressChart(run, shared), "addresses"))
      .map(titled),
  );
  return {
    element: el(
      "section",
      { className: "card" },
      ...kinds,
      ...bytes,
      ...addresses,
    ),
    shared,
  };
}
