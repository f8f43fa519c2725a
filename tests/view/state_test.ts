import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { file, view } from "./command.ts";
import { fragmentedDump } from "./inputs.ts";
import {
  ChartProbe,
  definitionsOf,
  pageTest,
  rowsOf,
  themeColour,
  tooltipOf,
} from "./page.ts";

const failed = () => view(fragmentedDump(), "--request", "5MiB");
const mapOf = (page: Page) => new ChartProbe(page, "Map of memory");
const names = async (page: Page) =>
  (await rowsOf(page, "Holders")).map(([name]) => name);
// Heights within the map: the request, and the region below its labels.
const REQUEST = 0.2;
const REGION = 0.85;

pageTest(
  "a state begins with its verdict and holders",
  failed,
  async (page) => {
    assert.equal(
      await page.locator("h2").first().textContent(),
      "Out of memory: fragmentation",
    );
    assert.deepEqual(await definitionsOf(page.locator(".tiles")), {
      Request: "5.00 MiB",
      "Largest piece": "3.00 MiB",
      "Free in the pool": "5.00 MiB",
      "In use": "10.00 MiB",
      Padding: "1.00 MiB",
    });
    assert.deepEqual(await rowsOf(page, "Holders"), [
      ["dense", "5.00 MiB", "50.0%", "1", "0 B"],
      ["conv", "4.00 MiB", "40.0%", "1", "1.00 MiB"],
      ["bias", "1.00 MiB", "10.0%", "1", "0 B"],
    ]);
    assert.deepEqual(await rowsOf(page, "Holes"), [
      ["14", "4 MiB to 8 MiB request", "0", "0 B", "0 B"],
      ["13", "2 MiB to 4 MiB", "2", "3.00 MiB", "5.00 MiB"],
      ["12", "1 MiB to 2 MiB", "1", "1.00 MiB", "1.00 MiB"],
    ]);
    assert.deepEqual(await rowsOf(page, "Chunks"), [
      ["bias", "1.00 MiB", "0 B", "0x100700000"],
    ]);
  },
);

pageTest(
  "the map draws every kind of byte, in both themes",
  failed,
  async (page) => {
    const map = mapOf(page);
    const places = {
      requested: 1,
      padding: 3.5,
      free: 5,
      blocker: 7.5,
      pending: 15.5,
    };
    const frees = new Set<string>();
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      for (const [kind, mib] of Object.entries(places)) {
        assert.equal(
          await map.colourAt(mib / 16, REGION),
          await themeColour(page, kind),
        );
      }
      frees.add(await themeColour(page, "free"));
    }
    assert.equal(frees.size, 2);
    await page.getByRole("button", { name: "Switch theme" }).click();
    assert.equal(await map.colourAt(5 / 16, REGION), [...frees][0]);
  },
);

pageTest("the failed request is drawn to scale", failed, async (page) => {
  const ink = await themeColour(page, "ink");
  assert.equal(await mapOf(page).colourAt(4.97 / 16, REQUEST), ink);
  assert.notEqual(await mapOf(page).colourAt(5.03 / 16, REQUEST), ink);
});

pageTest("hovering gives a chunk's figures", failed, async (page) => {
  const map = mapOf(page);
  assert.deepEqual(await map.hover(1 / 16, REGION), {
    title: "conv",
    Size: "4.00 MiB (4,194,304 B)",
    Requested: "3.00 MiB (3,145,728 B)",
    Padding: "1.00 MiB (1,048,576 B)",
    Address: "0x100000000, region 0",
  });
  assert.deepEqual(await map.hover(5 / 16, REGION), {
    title: "Free",
    Size: "3.00 MiB (3,145,728 B)",
    Bin: "13",
    Address: "0x100400000, region 0",
  });
  assert("Blocker" in (await map.hover(7.5 / 16, REGION)));
});

pageTest(
  "the wheel zooms about the pointer, and dragging pans",
  failed,
  async (page) => {
    const map = mapOf(page);
    await map.click(7.5 / 16, REGION);
    for (let i = 0; i < 10; i++) await page.mouse.wheel(0, -100);
    assert.equal((await map.hover(0.01, REGION)).title, "bias");
    assert.equal((await map.hover(0.99, REGION)).title, "bias");

    await page.mouse.down();
    await map.hover(0.01, REGION);
    await page.mouse.up();
    assert.equal(
      (await map.hover(0.99, REGION)).Address,
      "0x100800000, region 0",
    );

    await page.getByRole("button", { name: "Reset map zoom" }).click();
    assert.equal((await map.hover(0.01, REGION)).title, "conv");
  },
);

pageTest(
  "the keyboard reaches details, zoom and search",
  failed,
  async (page) => {
    const { keyboard } = page;
    const focus = () => page.evaluate(() => document.activeElement?.ariaLabel);
    for (let i = 0; i < 30 && (await focus()) !== "Map of memory"; i++) {
      await keyboard.press("Tab");
    }
    await keyboard.press("ArrowLeft");
    assert.equal((await tooltipOf(page)).title, "bias");
    for (const key of ["+", "+", "Shift+ArrowRight"]) await keyboard.press(key);
    assert.equal((await tooltipOf(page)).Address, "0x100800000, region 0");
    await keyboard.press("0");
    assert.equal((await tooltipOf(page)).title, "bias");
    await keyboard.type("/den");
    assert.deepEqual(await names(page), ["dense"]);
  },
);

pageTest(
  "a search keeps what it finds and dims the rest",
  failed,
  async (page) => {
    const requested = await themeColour(page, "requested");
    await page.getByRole("searchbox").fill("CON");
    assert.deepEqual(await names(page), ["conv"]);
    assert.equal(await mapOf(page).colourAt(1 / 16, REGION), requested);
    assert.notEqual(await mapOf(page).colourAt(12 / 16, REGION), requested);
    await page.getByRole("searchbox").fill("");
    assert.equal(await mapOf(page).colourAt(12 / 16, REGION), requested);
  },
);

pageTest("tables sort by any column, both ways", failed, async (page) => {
  const table = page.getByRole("table", { name: "Holders" });
  await table.getByRole("button", { name: "Operator", exact: true }).click();
  assert.deepEqual(await names(page), ["bias", "conv", "dense"]);
  await page.keyboard.press("Enter");
  assert.deepEqual(await names(page), ["dense", "conv", "bias"]);
  await table.getByRole("button", { name: "Padding" }).click();
  assert.equal((await names(page))[0], "conv");
});

pageTest(
  "a state with no chunks has a verdict and no map",
  () => view(file("empty.json", '{"allocatorName": "idle"}')),
  async (page) => {
    assert.deepEqual(await page.locator("h2").allTextContents(), [
      "No failed request",
    ]);
  },
);

pageTest(
  "chunks with no names are grouped by size, and padding is not guessed",
  () => {
    const chunk = [0, 1024].map((at) => ({
      address: 4096 + at,
      size: 1024,
      inUse: true,
    }));
    return view(
      file("bare.json", JSON.stringify({ allocatorName: "gpu", chunk })),
    );
  },
  async (page) => {
    assert.deepEqual(await rowsOf(page, "Holders"), [
      ["1.00 KiB each", "2.00 KiB", "100.0%", "2", "unknown"],
    ]);
  },
);
