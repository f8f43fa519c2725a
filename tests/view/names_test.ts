import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { view } from "./command.ts";
import { fragmentedDump, smallTrace } from "./inputs.ts";
import { ChartProbe, pageTest, rowsOf } from "./page.ts";

const NAME = `</script><script>console.log("ran")</script><!--<img src=x><b>é &amp; $0`;

async function assertIsText(page: Page): Promise<void> {
  await page.getByRole("searchbox").fill("</script>");
  assert.deepEqual(
    (await rowsOf(page, "Holders")).map(([name]) => name),
    [NAME],
  );
  assert.equal(await page.locator("body :is(script, img, b)").count(), 0);
}

pageTest(
  "markup in a state's names is shown as text",
  () => view(fragmentedDump(NAME)),
  async (page) => {
    assert.equal(await page.locator(".subject").textContent(), NAME);
    const map = new ChartProbe(page, "Map of memory");
    assert.equal((await map.hover(0.1, 0.7)).title, NAME);
    await assertIsText(page);
  },
);

pageTest(
  "markup in a history's names is shown as text",
  () => view(smallTrace(NAME)),
  async (page) => {
    const chart = new ChartProbe(page, "Address against time");
    await chart.click(0.2, 0.9);
    assert.equal((await chart.hover(0.21, 0.9)).title, NAME);
    await assertIsText(page);
  },
);

pageTest(
  "the page carries its libraries' licences",
  () => view(smallTrace()),
  async (page) => {
    await page.getByText("Licences of the libraries").click();
    const text = await page.locator("footer pre").innerText();
    assert.match(text, /d3-scale\s+Copyright/);
    assert.match(text, /d3-zoom\s+Copyright/);
  },
);
