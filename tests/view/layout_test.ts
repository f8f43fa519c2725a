// The page at any width, and under a finger.
import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { settle } from "./chromium.ts";
import { file, view } from "./command.ts";
import {
  fragmentedDump,
  MIB,
  randomRows,
  smallTrace,
  snapshot,
  trace,
  twoRanks,
} from "./inputs.ts";
import { ChartProbe, labelsDrawn, pageTest, tooltipOf } from "./page.ts";

const LONG_NAME = `model/encoder/${"transformer_block/".repeat(6)}attention/MatMul_17`;

/** Text that lies over other text, or is cut off or out of reach at the side. */
function misplacedText(page: Page): Promise<string[]> {
  return page.evaluate(() => {
    const faults: string[] = [];
    const lines: [DOMRect, Node][] = [];
    const walker = document.createTreeWalker(
      document.body,
      NodeFilter.SHOW_TEXT,
    );
    for (let node; (node = walker.nextNode());) {
      const parent = node.parentElement;
      if (!parent?.checkVisibility() || parent.closest(".when")) continue;
      const frame = (
        parent.closest(".steady, .table, nav, .card") ?? document.body
      ).getBoundingClientRect();
      const range = new Range();
      range.selectNodeContents(node);
      for (const box of range.getClientRects()) {
        if (box.right > frame.right + 1)
          faults.push(`cut: ${node.textContent}`);
        // Below a list's edge, it is scrolled out of sight.
        if (box.bottom <= frame.bottom) lines.push([box, node]);
      }
    }
    lines.forEach(([a, one], i) => {
      for (const [b, other] of lines.slice(0, i)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        if (one !== other && across > 1 && down > 4)
          faults.push(`${one.textContent} over ${other.textContent}`);
      }
    });
    if (document.documentElement.scrollWidth > innerWidth)
      faults.push("the page scrolls sideways");
    return faults;
  });
}

const PAGES: [string, () => string][] = [
  [
    "a state with long names",
    () => view(fragmentedDump(LONG_NAME), "--request", "5MiB"),
  ],
  [
    "two replays",
    () =>
      view(
        smallTrace(LONG_NAME),
        "--limit",
        "14MiB",
        "--versus",
        "policy=tensorflow",
      ),
  ],
  ["a snapshot", () => view(snapshot("dies_in_first_forward_pass"))],
  ["a log of two ranks", () => view(twoRanks())],
];

for (const [name, makePage] of PAGES) {
  pageTest(
    `no text overlaps or is cut, at any width: ${name}`,
    makePage,
    async (page) => {
      const tabs = await page.locator("nav button").all();
      for (const tab of tabs.length > 0 ? tabs : [null]) {
        await tab?.click();
        for (const width of [360, 375, 480, 600, 1024, 1100, 1180]) {
          await page.setViewportSize({ width, height: 800 });
          assert.deepEqual(await misplacedText(page), [], `at ${width} px`);
        }
      }
    },
  );
}

function ranks(count: number): string {
  const lines = Array.from(
    { length: count },
    (_, rank) =>
      `[rank${rank}]: CUDA out of memory. Tried to allocate ${rank + 1}.00 GiB ` +
      `(GPU ${rank}; 40.00 GiB total capacity; 39.00 GiB already allocated; ` +
      "100.00 MiB free; 39.20 GiB reserved in total by PyTorch)\n",
  );
  return view(file("ranks.log", lines.join("")));
}

const PHONE = { viewport: { width: 400, height: 800 } };

pageTest(
  "every tab is whole on a phone",
  () => ranks(8),
  async (page) => {
    const bar = await page.locator("nav").boundingBox();
    const last = await page.locator("nav button").nth(7).boundingBox();
    assert(bar && last);
    assert(last.y + last.height <= bar.y + bar.height);
    assert.deepEqual(await misplacedText(page), []);
  },
  PHONE,
);

pageTest(
  "many tabs are a list to choose from",
  () => ranks(16),
  async (page) => {
    await page.getByRole("combobox").selectOption({ index: 15 });
    assert.match(await page.locator(".subject").innerText(), /GPU 0\b/);
  },
  PHONE,
);

for (const width of [375, 1024]) {
  pageTest(
    `charts stay put when a name or a moment is chosen, at ${width} px`,
    () => view(trace(randomRows(400, 40, 3))),
    async (page) => {
      const places = () =>
        page
          .locator(".timeline, .addresses, .picker")
          .evaluateAll((all) =>
            all.map((element) =>
              Math.round(element.getBoundingClientRect().top + scrollY),
            ),
          );
      const before = await places();
      await page.locator(".legend .name").first().click();
      assert.deepEqual(await places(), before);
      await page.getByRole("searchbox").fill("op_99");
      assert.deepEqual(await places(), before);
      await page.getByRole("searchbox").fill("");
      await new ChartProbe(page, "Bytes over time").click(0.003, 0.5);
      assert.deepEqual(await places(), before);
    },
    { viewport: { width, height: 800 } },
  );
}

pageTest(
  "a tap gives details and picks, two fingers zoom, and one then pans",
  () => view(smallTrace()),
  async (page) => {
    const chart = new ChartProbe(page, "Address against time");
    const tap = async (across: number) => {
      await chart.canvas.tap({ position: await chart.position(across, 0.6) });
      return tooltipOf(page);
    };
    assert.equal((await tap(2.5 / 8)).title, "weights");
    assert.match(await page.locator("output").innerText(), /^event 2 /);

    const box = await chart.canvas.boundingBox();
    assert(box);
    const session = await page.context().newCDPSession(page);
    const gesture = async (...steps: number[][]) => {
      for (const [i, xs] of [...steps, []].entries()) {
        await session.send("Input.dispatchTouchEvent", {
          type:
            xs.length === 0 ? "touchEnd" : i === 0 ? "touchStart" : "touchMove",
          touchPoints: xs.map((x, id) => ({
            id,
            x: box.x + x,
            y: box.y + 200,
          })),
        });
        await settle(page);
      }
    };
    await gesture([170, 230], [155, 245], [140, 260]);
    assert.equal(
      await page.getByRole("button", { name: "Reset time zoom" }).innerText(),
      "2×",
    );
    await gesture([320], [250], [180], [90], [90]);
    await page.waitForTimeout(600); // Or the tap would count as part of the drag.
    await tap(0.99);
    assert.match(await page.locator("output").innerText(), /^event 7 /);

    await page.getByRole("heading", { name: "Moment" }).tap();
    assert.deepEqual(await tooltipOf(page), {});
  },
  { viewport: { width: 375, height: 800 }, hasTouch: true, isMobile: true },
);

pageTest(
  "address labels stay whole at every zoom",
  () => view(trace([`a,1,${51_201 * MIB},,weights`])),
  async (page) => {
    const chart = new ChartProbe(page, "Address against time");
    await chart.canvas.press("ArrowUp");
    const labels = await labelsDrawn(chart, async () => {
      for (let i = 0; i < 26; i++) {
        await page.keyboard.press("]");
        await settle(page);
      }
    });
    assert.deepEqual(
      labels.filter(({ left }) => left < 0),
      [],
    );
    assert(
      labels.some(({ text }) =>
        /^from 2\d GiB \+ \d+ MiB \+ \d+ KiB$/.test(text),
      ),
    );
    assert(labels.some(({ text }) => /^\+[\d.]+ KiB$/.test(text)));
  },
);
