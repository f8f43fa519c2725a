// The page says what the command's text and JSON say.
import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";
import { size } from "../../dump/view/web/format.ts";
import { bfc, view } from "./command.ts";
import { cutLog, LLAMA, MIB, snapshot, trace, twoRanks } from "./inputs.ts";
import {
  ChartProbe,
  definitionsOf,
  labelsDrawn,
  pageTest,
  rowsOf,
  themeColour,
} from "./page.ts";

interface Holders {
  kinds: Record<string, number>;
  holders_by_line: { line: string; bytes: number }[];
}

function analysisOf(input: string) {
  return JSON.parse(bfc("analyze", input, "--json")) as {
    reports: Holders[];
    traces: Holders[];
  };
}

async function assertPrinted(
  sentences: Locator,
  ...command: string[]
): Promise<void> {
  const printed = bfc(...command)
    .replaceAll("`", "")
    .replace(/\s+/g, " ");
  const shown = await sentences.allTextContents();
  assert(shown.length > 0);
  for (const sentence of shown) assert(printed.includes(sentence), sentence);
}

async function assertHolders(
  page: Page,
  { kinds, holders_by_line }: Holders,
): Promise<void> {
  assert.deepEqual(
    (await page.locator(".kind-sizes > div").allTextContents()).sort(),
    Object.entries(kinds)
      .map(([kind, bytes]) => kind + size(bytes))
      .sort(),
  );
  const rows = await rowsOf(page, "Holders");
  assert(holders_by_line.length > 1);
  for (const { line, bytes } of holders_by_line) {
    assert.equal(
      rows.find(([name]) => name.startsWith(line))?.[1],
      size(bytes),
    );
  }
}

const holders = async (page: Page, index = 0) =>
  (await rowsOf(page, "Holders", index)).map(([name]) => name);

const died = snapshot("dies_in_backward_pass");

pageTest(
  "a snapshot's failure has the text's verdict, kinds and lines",
  () => view(died),
  async (page) => {
    await assertPrinted(page.locator(".headline, .advice li"), "analyze", died);
    await assertHolders(page, analysisOf(died).reports[0]);
  },
);

const trained = snapshot("fused_adam_autocast");

pageTest(
  "a history has the text's kinds at its peak, and draws them over time",
  () => view(trained),
  async (page) => {
    const [expected] = analysisOf(trained).traces;
    await assertPrinted(
      page.locator(".answer :is(.headline, li)"),
      "analyze",
      trained,
    );
    await assertHolders(page, expected);

    const chart = new ChartProbe(page, "Kinds over time");
    const across = await page
      .getByRole("slider")
      .evaluate(
        ({ valueAsNumber, max }: HTMLInputElement) =>
          (valueAsNumber + 0.5) / (Number(max) + 1),
      );
    const details = await chart.hover(across, 0.5);
    for (const [kind, bytes] of Object.entries(expected.kinds)) {
      assert(details[kind].startsWith(size(bytes)), kind);
    }
    assert.equal(
      await chart.colourAt(0.9, 0.99),
      await themeColour(page, "kind-weights"),
    );
    assert.match((await chart.hover(0.001, 0.5)).optimizer, /^0 B/);
  },
);

const leaking = snapshot("leaks_with_one_input");

pageTest(
  "a leak leads its history, and marks its line",
  () => view(leaking),
  async (page) => {
    assert.match(await page.locator("h2").first().innerText(), /leaks/);
    assert.match((await holders(page)).join(), /jobs\.py:\d+.* leaked/);
  },
);

/** Fails in 12 MiB with 4 MiB free in pieces; later needs 30 MiB. */
const growing = () =>
  trace([
    ...["a", "b", "c", "d"].map((id) => `a,${id},${3 * MIB},1,early`),
    "f,a,,1,",
    `a,e,${4 * MIB},1,unlucky`,
    `a,z,${17 * MIB},2,late`,
    "f,z,,2,",
  ]);

pageTest(
  "a failed replay knows the peak that it never reached",
  () => view(growing(), "--limit", "12MiB"),
  async (page) => {
    const answer = page.locator(".verdict :is(.headline, li)");
    await assertPrinted(answer, "replay", growing(), "--limit", "12MiB");
    assert.match(
      await page.locator(".answer .headline").innerText(),
      /peak at 30\.00 MiB/,
    );
    assert.equal(await page.getByRole("slider").getAttribute("max"), "8");
    assert.match(
      await page.locator(".picker .hint").innerText(),
      /stops at its failure, event 6\./,
    );
    assert.deepEqual(await holders(page), ["early"]);

    await page.getByRole("button", { name: "Peak" }).click();
    assert.equal(
      await page.locator(".when").innerText(),
      "At event 7, step 2: the peak",
    );
    assert.deepEqual(await holders(page), ["late", "early", "unlucky"]);
    await page
      .getByRole("heading", { name: "Map at event 6, step 1: the failure" })
      .waitFor();
  },
);

const stock = ["--policy", "pytorch", "--limit", "24GiB"];

pageTest(
  "a snapshot's fatal request fails again under PyTorch's policy, and not with more room",
  () =>
    view(LLAMA, ...stock, "--versus", "limit=40GiB,expandable_segments=true"),
  async (page) => {
    const [first, second] = await page.locator(".verdict").all();
    await assertPrinted(
      first.locator(".headline, li"),
      "replay",
      LLAMA,
      ...stock,
    );
    await assertPrinted(
      page.locator(".note", { hasText: "lower bound" }),
      "replay",
      LLAMA,
      ...stock,
    );
    assert.match(
      await second.innerText(),
      /expandable_segments.*\s+Gets past the job's failure/,
    );
    for (const run of [0, 1])
      assert.match((await holders(page, run))[0], /^ft\.py:29/);
  },
);

pageTest(
  "ranks have tabs, worst first, with bars for the whole card",
  () => view(twoRanks()),
  async (page) => {
    const tabs = page.locator("nav button");
    const table = bfc("analyze", twoRanks());
    const ranks = (text: string) => text.match(/rank ?\d/g)?.slice(0, 2);
    assert.deepEqual(
      ranks((await tabs.allTextContents()).join()),
      ranks(table),
    );
    assert.equal(await tabs.first().getAttribute("aria-pressed"), "true");
    await assertPrinted(
      page.locator(".headline, .advice li"),
      "analyze",
      twoRanks(),
    );

    await tabs.filter({ hasText: /rank ?1.*outside/ }).click();
    const widths = await page
      .locator(".total .bar:not(.request)")
      .evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.width)));
    assert(Math.abs(widths.reduce((a, b) => a + b) - 100) < 0.01);
    assert.match(
      await page.locator(".total:has(.part-other_process)").innerText(),
      /24\.00 GiB\s+60\.0%/,
    );
  },
);

pageTest(
  "commands are shown as code, without their backticks",
  () => view(growing(), "--limit", "12MiB"),
  async (page) => {
    assert((await page.locator("code").allTextContents()).includes("bfc fit"));
    assert.doesNotMatch(await page.locator("main").innerText(), /`/);
  },
);

pageTest(
  "a cut list of chunks is drawn in one piece, with its gap",
  () => view(cutLog()),
  async (page) => {
    const map = new ChartProbe(page, "Map of memory");
    assert.deepEqual(await map.hover(0.5, 0.85), {
      title: "Not listed in the file",
      Size: "10.00 MiB (10,485,760 B)",
    });
    assert.equal((await map.hover(0.9, 0.85)).Address, "0x7f0000d00000");
    const labels = await labelsDrawn(map, () =>
      page.getByRole("button", { name: "Switch theme" }).click(),
    );
    assert(
      labels.some(({ text }) => text === "From 0x7f0000000000 · 16.00 MiB"),
    );
    assert.doesNotMatch(
      await page.locator(".card:has(.map)").innerText(),
      /\d regions?/,
    );
    assert.equal(
      (await definitionsOf(page.locator(".tiles"))).Limit,
      "16.00 MiB",
    );
  },
);
