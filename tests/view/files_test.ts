// Files of other kinds than the small ones that the other tests write.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { bfc, file, payloadOf, view } from "./command.ts";
import { pageTest } from "./page.ts";

const sample = (name: string) =>
  join(import.meta.dirname, "../data/formats", name);

interface Analysis {
  reports: unknown[];
  traces: unknown[];
}

for (const name of [
  "device_full.pb",
  "empty.pb",
  "keras_cnn.xplane.pb.gz",
  "snapshot.protocol4.pickle",
  "step_stats_cpu.pbtxt.gz",
  "torch_cnn.json.gz",
  "v1.lifetimes.csv",
]) {
  pageTest(
    `${name} has a drawn tab for each state and history`,
    () => view(sample(name)),
    async (page) => {
      const { reports, traces } = JSON.parse(
        bfc("analyze", sample(name), "--json"),
      ) as Analysis;
      const tabs = await page.locator("nav button").all();
      assert.equal(Math.max(1, tabs.length), reports.length + traces.length);
      for (const tab of [null, ...tabs]) {
        await tab?.click();
        await page.locator(".verdict").first().waitFor();
        await page.waitForFunction(
          () => !document.querySelector("canvas:not([data-drawn])"),
        );
      }
    },
  );
}

function twoFailures(): string {
  const message = (request: string) =>
    `torch.OutOfMemoryError: CUDA out of memory. Tried to allocate ${request}. ` +
    "GPU 0 has a total capacity of 16.00 GiB of which 100.00 MiB is free. " +
    "Of the allocated memory 15.00 GiB is allocated by PyTorch, and 512.00 MiB " +
    "is reserved by PyTorch but unallocated.\n";
  return file("train.log", message("2.00 GiB") + message("20.00 GiB"));
}

pageTest(
  "a log with totals alone gets bars, and a tab for each failure",
  () => view(twoFailures()),
  async (page) => {
    const request = page.locator(".total", { hasText: "Failed request" });
    assert.match(await request.innerText(), /≈ 20\.00 GiB/);
    await page.getByRole("button", { name: "State 1" }).click();
    assert.match(await request.innerText(), /≈ 2\.00 GiB/);
    assert.equal(await page.locator("canvas").count(), 0);
  },
);

test("--report and --allocator leave one tab", async () => {
  const { reports } = await payloadOf(view(twoFailures(), "--report", "2"));
  assert.deepEqual(
    reports.map(({ verdict }) => verdict),
    ["request_exceeds_limit"],
  );

  const snapshot = sample("snapshot.protocol4.pickle");
  const payload = await payloadOf(view(snapshot, "--allocator", "cuda:1"));
  assert.deepEqual(payload.reports, []);
  assert.deepEqual(
    payload.histories.map(({ allocator }) => allocator),
    ["cuda:1"],
  );
});
