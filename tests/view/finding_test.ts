// Searching, selecting, and finding a buffer on the map.
import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import {
  stackTree,
  type Branch,
} from "../../dump/view/web/holders/stack_tree.ts";
import { file, view } from "./command.ts";
import {
  fragmentedDump,
  LLAMA,
  MIB,
  smallTrace,
  snapshot,
  trace,
} from "./inputs.ts";
import { ChartProbe, pageTest, rowsOf } from "./page.ts";

const mapOf = (page: Page) => new ChartProbe(page, "Map of memory");
const press = (page: Page, name: string) =>
  page.getByRole("button", { name, exact: true }).first().click();
const chunksCard = (page: Page) =>
  page.locator(".card", { has: page.getByRole("table", { name: "Chunks" }) });

/** Each chunk follows the last. One with no name is free. */
function dump(chunks: [size: number, name: string][]): string {
  let end = 2 ** 32;
  const chunk = chunks.map(([size, opName]) => ({
    address: (end += size) - size,
    size,
    inUse: opName !== "",
    opName,
  }));
  return file("chunks.json", JSON.stringify({ allocatorName: "gpu", chunk }));
}

pageTest(
  "choosing a name selects that name alone, and typing selects longer ones too",
  () =>
    view(
      trace([
        `a,1,${MIB},,aten::_log_softmax`,
        `a,2,${MIB},,aten::_log_softmax_backward_data`,
      ]),
    ),
  async (page) => {
    const matching = async () =>
      (await new ChartProbe(page, "Bytes over time").hover(0.9, 0.5)).Matching;
    await press(page, "aten::_log_softmax");
    assert.equal(await matching(), "1.00 MiB (1,048,576 B)");
    assert.equal((await rowsOf(page, "Chunks")).length, 1);
    await page.getByRole("searchbox").fill("aten::_log_softmax");
    assert.equal(await matching(), "2.00 MiB (2,097,152 B)");
  },
);

pageTest(
  "a search takes an operator of a snapshot, ignores spaces and gives a count",
  () => view(LLAMA),
  async (page) => {
    const found = async (text: string) => {
      await page.getByRole("searchbox").fill(text);
      return page.locator(".found").textContent();
    };
    const linear = await found("operator=aten::linear");
    assert.match(linear ?? "", /^Found [1-9]\d+ of 448 live chunks, .* GiB$/);
    assert.match((await rowsOf(page, "Holders"))[0][0], /aten::linear/);
    for (const text of [" Operator = aten::linear ", "aten::linear "])
      assert.equal(await found(text), linear);
    assert.equal(await found("kind=weights "), await found("kind=weights"));
    assert.equal(
      await found("operator=aten::line"),
      "Found 0 of 448 live chunks",
    );
    await press(page, "History · cuda:0");
    assert.match(
      (await found("silu")) ?? "",
      /^Found \d+ of 933 buffers, up to/,
    );
    assert.equal(await found(""), "");
  },
);

pageTest(
  "under a search, the tooltip is of the spike that is drawn",
  () => {
    const churn = Array<string>(2000).fill(`a,c,${8 * MIB},,churn\nf,c,,,`);
    return view(trace([...churn, `a,s,${MIB},,spike`, "f,s,,,", ...churn]));
  },
  async (page) => {
    await page.getByRole("searchbox").fill("spike");
    const chart = new ChartProbe(page, "Bytes over time");
    const { title, Matching } = await chart.hover(0.5, 0.5);
    assert.deepEqual(
      [title, Matching],
      ["Event 4,001", "1.00 MiB (1,048,576 B)"],
    );
  },
);

const needle = () =>
  view(
    dump([
      [4096 * MIB, "hay"],
      [256, "needle"],
      [1024 * MIB, "straw"],
    ]),
  );

pageTest(
  "a table's address shows even the smallest chunk on the map",
  needle,
  async (page) => {
    await press(page, "Show 0x200000000 on the map");
    const titles = [];
    for (const across of [0.3, 0.5, 0.7])
      titles.push((await mapOf(page).hover(across, 0.7)).title);
    assert.deepEqual(titles, ["hay", "needle", "straw"]);
  },
);

pageTest("an address finds the chunk that holds it", needle, async (page) => {
  for (const address of ["0x2000000FF", "200000080"]) {
    await press(page, "Reset map zoom");
    await page.getByRole("searchbox").fill(address);
    assert.deepEqual(await rowsOf(page, "Chunks"), [
      ["needle", "256 B", "unknown", "0x200000000"],
    ]);
    assert.equal((await mapOf(page).hover(0.5, 0.7)).title, "needle");
  }
  await page.getByRole("searchbox").fill("0x10");
  assert.deepEqual(await rowsOf(page, "Chunks"), []);
});

pageTest(
  "the largest chunk is listed even where there are blockers",
  () => view(fragmentedDump(), "--request", "5MiB"),
  async (page) => {
    await press(page, "in use");
    assert.equal((await rowsOf(page, "Chunks"))[0][0], "dense");
    await press(page, "free");
    assert.equal((await rowsOf(page, "Chunks"))[0][1], "3.00 MiB");
  },
);

pageTest(
  "a history's largest buffer leads to its moment and place",
  () => view(smallTrace()),
  async (page) => {
    await press(page, "End");
    assert.deepEqual((await rowsOf(page, "Largest buffers"))[0], [
      "logits",
      "8.00 MiB",
      "event 4",
      "event 6",
    ]);
    await press(page, "Show buffer e on the map");
    await page.getByRole("heading", { name: "Map at event 1," }).waitFor();
    assert.equal((await mapOf(page).hover(0.5, 0.7)).title, "embed");
  },
);

pageTest(
  "what is said of all the blockers is not said of some",
  () =>
    view(
      dump([
        [4 * MIB, ""],
        [MIB, "left"],
        [MIB, "right"],
        [4 * MIB, ""],
      ]),
      "--request",
      "7MiB",
    ),
  async (page) => {
    assert.match(
      await chunksCard(page).innerText(),
      /2 live chunks holding 2\.00 MiB/,
    );
    await page.getByRole("searchbox").fill("left");
    const text = await chunksCard(page).innerText();
    assert.match(text, /The search finds 1 chunk of 2\./);
    assert.doesNotMatch(text, /2\.00 MiB/);
  },
);

pageTest(
  "Enter keeps the focus on a name, through any redrawing",
  () => view(smallTrace()),
  async (page) => {
    const focused = () =>
      page.evaluate(() => [
        document.activeElement?.textContent,
        document.activeElement?.ariaPressed,
      ]);
    for (const name of ["Holders", "Chunks", "Largest buffers"]) {
      await page
        .getByRole("table", { name })
        .getByRole("button", { name: "weights" })
        .press("Enter");
      assert.deepEqual(await focused(), ["weights", "true"]);
      await page.keyboard.press("Enter");
      assert.deepEqual(await focused(), ["weights", "false"]);
    }
  },
);

pageTest(
  "the tree of stacks opens, closes and is searched",
  () => view(snapshot("dies_in_first_forward_pass")),
  async (page) => {
    const tree = page.getByRole("list", { name: "Stacks" });
    const rows = tree.getByRole("listitem");
    const before = await rows.count();
    await tree.getByRole("button", { expanded: true }).first().press("Enter");
    assert((await rows.count()) < before);
    await page.keyboard.press("Enter");
    assert.equal(await rows.count(), before);

    assert.equal(await tree.locator("mark").count(), 0);
    await page.getByRole("searchbox").fill("_CALL_impl");
    assert.match(
      await tree.locator("mark").first().innerText(),
      /module\.py:\d+ \w*_call_impl$/,
    );
    await page.getByRole("searchbox").fill("no such frame");
    assert.equal(await tree.innerText(), "No stack here matches.");
  },
);

test("a library's call is in the tree only where stacks part or end", () => {
  const owner = {
    operator: "",
    kind: "",
    leaked: false,
    line: "",
    call: "",
    module: "",
  };
  const label = ["", "main", "wrapper", "layer", "helper", "linear", "norm"];
  const owners = {
    list: [0, 5, 6].map((stack) => ({ ...owner, stack })),
    kinds: [],
    hint: "",
    frames: { label, isUsers: label.map((name) => name === "main") },
    calls: { caller: [0, 0, 1, 2, 3, 4, 2], frame: [...label.keys()] },
  };
  const holdings = [1, 2, 1, 0].map((index, i) => ({
    owner: index,
    bytes: 2 ** i,
    padding: null,
  }));
  const outline = (branches: Branch[]): string =>
    branches
      .map((b) => `${b.label}=${b.bytes}(${outline(b.branches)})`)
      .join(" ");
  assert.equal(
    outline(stackTree(owners, holdings, () => false)),
    "(no stack)=8() main=7(layer=5(linear=5()) norm=2())",
  );
  assert.match(
    outline(stackTree(owners, holdings, (name) => name === "helper")),
    /layer=5\(helper=5\(linear/,
  );
});
