// What the page shows of a job that died or leaks, and what it calls memory.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { size } from "../../dump/view/web/format.ts";
import { bfc, view } from "./command.ts";
import { LLAMA, message, MIB, snapshot, trace } from "./inputs.ts";
import {
  ChartProbe,
  definitionsOf,
  labelsDrawn,
  pageTest,
  rowsOf,
  themeColour,
} from "./page.ts";

const openHistory = (page: Page) =>
  page.getByRole("button", { name: "History" }).click();
const tilesOf = (page: Page) => definitionsOf(page.locator(".tiles"));

async function textsIn(chart: ChartProbe): Promise<string[]> {
  const labels = await labelsDrawn(chart, () =>
    chart.canvas.page().getByRole("button", { name: "Switch theme" }).click(),
  );
  return labels.map(({ text }) => text);
}

pageTest(
  "a job that died opens at its failure, with one peak",
  () => view(LLAMA),
  async (page) => {
    assert.match(await page.locator("h2").first().innerText(), /Out of memory/);
    await openHistory(page);
    assert.match(await page.locator(".when").innerText(), /: the failure$/);
    const text = await page.locator("main").innerText();
    assert.doesNotMatch(text, /Runs to the end|TiB|25\.97 GiB/);
    const { traces } = JSON.parse(bfc("analyze", LLAMA, "--json")) as {
      traces: { peak_total_bytes: number }[];
    };
    assert.equal((await tilesOf(page))["Idle in the pool"], "431.5 MiB");
    assert.equal(
      (await tilesOf(page))["Peak live"],
      size(traces[0].peak_total_bytes),
    );
    for (const name of ["Kinds over time", "Address against time"]) {
      const texts = await textsIn(new ChartProbe(page, name));
      assert(texts.includes("the job ran out of memory"), name);
    }
  },
);

/** Survives a failure, and then dies of a request larger than all it holds. */
const refused = () =>
  trace([
    `a,1,${4 * MIB},,weights`,
    `x,,${MIB},,workspace`,
    `a,3,${2 * MIB},,input`,
    `x,,${8 * MIB},,logits`,
    "f,3,,,",
  ]);

pageTest(
  "a refused request is a mark and no buffer, and no limit is no verdict",
  () => view(refused()),
  async (page) => {
    assert.deepEqual(await page.locator(".failed h2").allTextContents(), [
      "The history: the job ran out of memory",
    ]);
    assert.equal(await page.locator(".fine").count(), 0);
    assert.doesNotMatch(await page.locator("main").innerText(), /TiB/);
    assert.equal((await tilesOf(page))["Peak live"], "6.00 MiB");
    assert.equal(
      await page.locator(".when").innerText(),
      "At event 3: the job's failure",
    );
    for (const table of ["Holders", "Largest buffers", "Chunks"]) {
      const names = (await rowsOf(page, table)).map(([name]) => name);
      assert.deepEqual(names, ["weights", "input"], table);
    }
    const chart = new ChartProbe(page, "Bytes over time");
    const fatal = await chart.hover(3.48 / 5, 0.5);
    assert.match(fatal.Live, /^6\.00 MiB/);
    assert.match(fatal["Refused request"], /^8\.00 MiB/);
    assert.match(
      (await chart.hover(1.48 / 5, 0.5))["Refused request"],
      /^1\.00/,
    );
  },
);

pageTest(
  "more room gets past the failure, which is not the end of the job",
  () => view(refused(), "--limit", "32MiB"),
  async (page) => {
    assert.equal(
      await page.locator(".fine h2").innerText(),
      "Gets past the job's failure",
    );
  },
);

pageTest(
  "idle memory and another stream's hole have the text's names",
  () => view(message("streams.pickle.gz")),
  async (page) => {
    const tiles = await tilesOf(page);
    assert.equal(tiles["Idle in the pool"], "3.40 GiB");
    assert.equal(tiles["Free on the device"], "512.0 MiB");
    assert.equal(tiles["Largest usable piece"], "0 B");
    assert(!("Free" in tiles));
    const map = new ChartProbe(page, "Map of memory");
    assert.match((await map.hover(0.6, 0.45)).title, /^Idle in another stream/);
    assert.equal(
      await map.colourAt(0.6, 0.45),
      await themeColour(page, "other-stream"),
    );
  },
);

for (const [name, first] of [
  ["jax-peak-buffers.log", /^attend\.py:44f32\[16,16,4096,4096\].*16\.00 GiB/],
  ["tpu-hbm.log", /^mesh\.py:63.*gather.*4\.00 GiB/],
  ["tf-summary-only.log", /^512\.0 MiB each,3\.00 GiB,6$/],
] as const) {
  pageTest(
    `the holders that ${name} lists are shown`,
    () => view(message(name)),
    async (page) => {
      assert.match((await rowsOf(page, "Listed buffers"))[0].join(), first);
      assert.doesNotMatch(
        await page.locator("main").innerText(),
        /cannot show/,
      );
    },
  );
}

pageTest(
  "the stacks have the frames that the text names",
  () => view(LLAMA),
  async (page) => {
    const { reports } = JSON.parse(bfc("analyze", LLAMA, "--json")) as {
      reports: { holders_by_line: { calls: { call: string }[] }[] }[];
    };
    const { calls } = reports[0].holders_by_line[0];
    const tree = page.getByRole("list", { name: "Stacks" });
    await tree.evaluate((list) => {
      const closed = () =>
        list.querySelector<HTMLElement>('[aria-expanded="false"]');
      while (closed()) closed()?.click();
    });
    const shown = await tree.locator(".frame").allTextContents();
    assert(calls.length > 3);
    for (const frame of calls.flatMap(({ call }) => call.split(" < ")))
      assert(shown.includes(frame), frame);
  },
);

pageTest(
  "a leak is drawn and named in the charts",
  () => view(snapshot("leaks_with_one_input")),
  async (page) => {
    const chart = new ChartProbe(page, "Bytes over time");
    assert.equal(
      await chart.colourAt(0.6, 0.95),
      await themeColour(page, "leaked"),
    );
    assert.match((await chart.hover(0.9, 0.5)).Leaked, /MiB/);
    const texts = await textsIn(new ChartProbe(page, "Kinds over time"));
    assert(texts.some((text) => /^leak: jobs\.py:\d+, .* a step$/.test(text)));
  },
);
