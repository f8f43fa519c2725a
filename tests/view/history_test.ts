import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { view } from "./command.ts";
import { MIB, smallTrace, trace } from "./inputs.ts";
import {
  ChartProbe,
  definitionsOf,
  pageTest,
  rowsOf,
  themeColour,
  tooltipOf,
} from "./page.ts";

const plain = () => view(smallTrace());
const timelineOf = (page: Page, index = 0) =>
  new ChartProbe(page, "Bytes over time", index);
const addressesOf = (page: Page) =>
  new ChartProbe(page, "Address against time");
const holders = async (page: Page, index = 0) =>
  (await rowsOf(page, "Holders", index)).map(([name]) => name);
/** The middle of a moment, of the eight that smallTrace() has. */
const at = (moment: number) => (moment + 0.5) / 8;
/** The height of an address in MiB. */
const height = (mib: number) => 1 - mib / 16;

pageTest("a history opens at its peak", plain, async (page) => {
  assert.equal(
    await page.locator("h2").first().textContent(),
    "Replayed with no limit",
  );
  assert.deepEqual(await definitionsOf(page.locator(".tiles")), {
    "Peak live": "14.00 MiB",
    "Peak in use": "14.00 MiB",
    "Peak held": "16.00 MiB",
  });
  assert.deepEqual(await holders(page), ["logits", "weights", "scratch"]);
});

pageTest(
  "the timeline draws and tells live, in-use and held bytes",
  plain,
  async (page) => {
    const timeline = timelineOf(page);
    assert.deepEqual(await timeline.hover(at(4), 0.5), {
      title: "Event 4, step 2",
      Held: "16.00 MiB (16,777,216 B)",
      "In use": "12.00 MiB (12,582,912 B)",
      Live: "12.00 MiB (12,582,812 B)",
    });
    assert.equal(
      await timeline.colourAt(at(4), height(10)),
      await themeColour(page, "requested"),
    );
    assert.equal(
      await timeline.colourAt(at(4), height(14)),
      await themeColour(page, "held"),
    );
  },
);

pageTest("each buffer is a rectangle at its address", plain, async (page) => {
  const chart = addressesOf(page);
  const { Address, ...details } = await chart.hover(at(4), height(12));
  const lowest = (await chart.hover(at(1), height(2))).Address;
  assert.equal(parseInt(Address) - parseInt(lowest), 8 * MIB);
  assert.deepEqual(details, {
    title: "logits",
    Size: "8.00 MiB (8,388,608 B)",
    Requested: "8.00 MiB (8,388,608 B)",
    Padding: "0 B",
    Step: "2",
    Buffer: "l",
    Allocated: "event 4",
    Freed: "event 6",
  });
  assert.equal((await chart.hover(at(7), height(6))).Freed, "never");
  assert.deepEqual(await chart.hover(at(3), height(2)), {});
  assert.equal(
    await chart.colourAt(at(3), height(2)),
    await themeColour(page, "free"),
  );
  assert.equal(
    await chart.colourAt(at(7), height(5)),
    await themeColour(page, "operator-0"),
  );
});

pageTest("picking a moment shows the state then", plain, async (page) => {
  await timelineOf(page).click(at(3), 0.5);
  await page.getByRole("heading", { name: "Map at event 3, step 1" }).waitFor();
  assert.deepEqual(await holders(page), ["weights"]);
  const hole = await new ChartProbe(page, "Map of memory").hover(0.25, 0.7);
  assert.deepEqual([hole.title, hole.Size], ["Free", "4.00 MiB (4,194,304 B)"]);

  await page.getByRole("slider").press("ArrowLeft");
  assert.deepEqual(await holders(page), ["embed", "weights"]);
  await addressesOf(page).canvas.press("ArrowRight");
  await page.keyboard.press("Enter");
  assert.deepEqual(await holders(page), ["logits", "weights"]);
});

pageTest(
  "time zooms in both charts, and addresses on their own",
  plain,
  async (page) => {
    const chart = addressesOf(page);
    await chart.hover(at(5), height(6));
    await page.keyboard.down("Shift");
    for (let i = 0; i < 6; i++) await page.mouse.wheel(0, -100);
    await page.keyboard.up("Shift");
    assert.equal((await chart.hover(at(5), 0.02)).title, "weights");
    assert.equal((await chart.hover(at(5), 0.98)).title, "weights");

    await chart.canvas.press("0");
    await page.keyboard.press("Escape");
    await chart.canvas.press("ArrowDown");
    await page.keyboard.press("+");
    assert.equal((await tooltipOf(page)).Buffer, "w");
    assert.equal(
      (await timelineOf(page).hover(0.01, 0.5)).title,
      "Event 2, step 1",
    );
  },
);

pageTest("zooming keeps the chosen moment in sight", plain, async (page) => {
  const timeline = timelineOf(page);
  const chosen = async () => (await timeline.hover(at(7), 0.5)).title;
  await page.getByRole("button", { name: "End", exact: true }).click();
  await page.getByRole("button", { name: "Zoom time in" }).click();
  assert.equal(await chosen(), "Event 7, step 2");
  await page.getByRole("button", { name: "Reset time zoom" }).click();
  await timeline.canvas.press("+");
  assert.equal(await chosen(), "Event 7, step 2");
  assert.equal((await timeline.hover(0.01, 0.5)).title, "Event 3, step 1");
});

pageTest(
  "a search picks out an operator's buffers and bytes",
  plain,
  async (page) => {
    const chart = addressesOf(page);
    const colours = async () => [
      await chart.colourAt(at(4), height(10)),
      await chart.colourAt(at(4), height(5)),
    ];
    const [logits, weights] = await colours();
    await page.getByRole("button", { name: "logits" }).first().click();
    assert.equal((await colours())[0], logits);
    assert.notEqual((await colours())[1], weights);
    assert.equal(
      (await timelineOf(page).hover(at(5), 0.5)).Matching,
      "8.00 MiB (8,388,608 B)",
    );
  },
);

pageTest(
  "two configurations stand side by side",
  () =>
    view(
      smallTrace(),
      "--limit",
      "14MiB",
      "--versus",
      "policy=tensorflow,growth=fixed",
    ),
  async (page) => {
    assert.deepEqual(await page.locator(".verdict h2").allTextContents(), [
      "Runs to the end",
      "Out of memory: fragmentation",
    ]);
    assert.match(
      await page.locator(".subject").last().innerText(),
      /^B · policy=tensorflow, growth=fixed, limit=14.00 MiB · fails at event 4 of 7$/,
    );
    // Each has its own holders: the second never got its "logits".
    assert.deepEqual(await holders(page), ["logits", "weights"]);
    assert.deepEqual(await holders(page, 1), ["weights"]);
    const [first, second] = [timelineOf(page, 0), timelineOf(page, 1)];
    assert.equal(
      (await first.hover(at(2), 0.5)).Held,
      "8.00 MiB (8,388,608 B)",
    );
    assert.equal(
      (await second.hover(at(2), 0.5)).Held,
      "14.00 MiB (14,680,064 B)",
    );
    assert.deepEqual(await second.hover(at(6), 0.5), {
      title: "Event 6, step 2: past the failure",
      Live: "6.00 MiB (6,291,356 B)",
    });
    const boxes = [
      await first.canvas.boundingBox(),
      await second.canvas.boundingBox(),
    ];
    assert.equal(boxes[0]?.y, boxes[1]?.y);
    // To stay under the limit, paged growth gave up pages of "embed".
    const map = new ChartProbe(page, "Map of memory");
    const halves = [await map.hover(1 / 16, 0.7), await map.hover(3 / 16, 0.7)];
    assert(halves.some(({ title }) => title.startsWith("Released")));
    assert.deepEqual(
      (await rowsOf(page, "Chunks", 1)).map(([name]) => name),
      ["weights"],
    );
  },
);

pageTest(
  "a history of empty buffers draws",
  () => view(trace(["a,1,0,,", "f,1,,,"])),
  async (page) => {
    assert.equal((await timelineOf(page).hover(0.5, 0.5)).Held, "0 B");
  },
);

pageTest(
  "a long history keeps a one-event peak, and sharpens after a zoom",
  () => {
    const churn = Array.from(
      { length: 40_000 },
      () => `a,c,${MIB},,churn\nf,c,,,`,
    );
    return view(
      trace([...churn, `a,s,${16 * MIB},,spike`, "f,s,,,", ...churn]),
    );
  },
  async (page) => {
    const { title, Live } = await timelineOf(page).hover(0.5, 0.5);
    assert.deepEqual(
      [title, Live],
      ["Event 80,001", "16.00 MiB (16,777,216 B)"],
    );
    const chart = addressesOf(page);
    await page
      .getByRole("button", { name: "Zoom time in" })
      .click({ clickCount: 16 });
    // The stretched picture has one colour here, and the sharp one two.
    const free = await themeColour(page, "free");
    while ((await chart.colourAt(0.75, 0.5)) !== free)
      await page.waitForTimeout(50);
    assert.notEqual(await chart.colourAt(0.4, 0.7), free);
    assert.equal((await chart.hover(0.4, 0.7)).title, "spike");
  },
);

pageTest(
  "buffers from before the history are placed first, and counted",
  () => view(trace([`b,old,${2 * MIB},,`, `a,new,${MIB},,`])),
  async (page) => {
    assert.match(
      await page.locator(".note").innerText(),
      /1 buffer already live/,
    );
    const { "Peak live": peak } = await definitionsOf(page.locator(".tiles"));
    assert.equal(peak, "3.00 MiB");
  },
);
