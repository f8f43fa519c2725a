import { footer } from "./footer.ts";
import { historyView } from "./history/view.ts";
import { decode, type Payload } from "./payload.ts";
import { searchBox } from "./search.ts";
import { stateView } from "./state/view.ts";
import { div, el, notes } from "./ui/dom.ts";
import { tabbed, type Tab } from "./ui/tabs.ts";
import { themeButton } from "./ui/theme.ts";
import { tooltip } from "./ui/tooltip.ts";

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
      build: () => historyView(history),
    })),
  ];
}

function textOf(id: string): string {
  return document.getElementById(id)?.textContent ?? "";
}

async function main(): Promise<void> {
  const payload = await decode(textOf("payload"));
  const first = payload.opensOnHistory ? payload.reports.length : 0;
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
    ),
    el(
      "main",
      { className: "stack" },
      ...notes(payload.notes),
      tabbed(tabsOf(payload), first),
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
