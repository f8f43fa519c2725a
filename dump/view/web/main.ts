import { footer } from "./footer.ts";
import { historyView } from "./history/view.ts";
import { decode, type Payload } from "./payload.ts";
import { search, searchBox, type View } from "./search.ts";
import { Signal } from "./signal.ts";
import { stateView } from "./state/view.ts";
import { div, el, notes } from "./ui/dom.ts";
import { tabBar } from "./ui/tabs.ts";
import { themeButton } from "./ui/theme.ts";
import { tooltip } from "./ui/tooltip.ts";

interface Tab {
  title: string;
  build: () => View;
}

function tabsOf({ reports, histories }: Payload): Tab[] {
  const title = (...parts: (string | null)[]) =>
    parts.filter(Boolean).join(" · ");
  return [
    ...reports.map((report) => ({
      title: title(
        reports.length > 1 ? `State ${report.number}` : "State",
        report.origin,
        report.allocator,
        report.label,
      ),
      build: () => stateView(report),
    })),
    ...histories.map((history) => ({
      title: title("History", history.allocator),
      build: () => historyView(history, reports),
    })),
  ];
}

function textOf(id: string): string {
  return document.getElementById(id)?.textContent ?? "";
}

async function main(): Promise<void> {
  const payload = await decode(textOf("payload"));
  const tabs = tabsOf(payload);
  const chosen = new Signal(
    payload.opensOnHistory ? payload.reports.length : 0,
  );
  // Each is built when first chosen.
  const built: (View | undefined)[] = [];
  const view = chosen.map((index) => (built[index] ??= tabs[index].build()));
  const panel = div("");
  view.watch(({ element }) => panel.replaceChildren(element));
  const found = el("p", { className: "hint found", role: "status" });
  for (const input of [view, search]) {
    input.watch(() => (found.textContent = view.value.found()));
  }
  document.title = `${payload.file} · bfc view`;
  document.body.replaceChildren(
    el(
      "header",
      { className: "masthead" },
      div("brand", "bfc"),
      el("h1", {}, payload.file),
      div("hint", payload.kind),
      searchBox(),
      themeButton(),
      found,
    ),
    el(
      "main",
      { className: "stack" },
      ...notes(payload.notes),
      tabBar(
        tabs.map(({ title }) => title),
        chosen,
      ),
      panel,
    ),
    footer(textOf("licences")),
    tooltip,
  );
}

main().catch((error: unknown) => {
  document.body.replaceChildren(
    ...notes([`This page cannot be shown: ${String(error)}`]),
  );
  reportError(error);
});
