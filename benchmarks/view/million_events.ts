// Size, time to draw and frame times of the page for a million events. Exits
// with 1 if it is over 30 MB or takes over 3 seconds to draw.
import { statSync } from "node:fs";
import type { Page } from "playwright-core";
import { launch, load } from "../../tests/view/chromium.ts";
import { view } from "../../tests/view/command.ts";
import { randomRows, trace } from "../../tests/view/inputs.ts";

const EVENTS = 1_000_000;
const LIVE_BUFFERS = 5000;
const LOADS = 3;
const FRAMES = 60;

type Gesture = "zoom" | "pan" | "hover" | "pick";

function quantile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[
    Math.floor(fraction * (values.length - 1))
  ];
}

/** Makes one move in every frame, and returns how long each frame took. */
function frameTimes(page: Page, gesture: Gesture): Promise<number[]> {
  const chart = page.getByRole("application", { name: "Address against time" });
  return chart.first().evaluate(
    async (canvas, [kind, frames]) => {
      canvas.scrollIntoView({ block: "end" });
      const box = canvas.getBoundingClientRect();
      const press = (key: string) =>
        canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
      const mouse = (type: string, where: MouseEventInit) =>
        canvas.dispatchEvent(
          new MouseEvent(type, { ...where, view: window, bubbles: true }),
        );
      press("0");
      if (kind === "pan") press("+");
      await new Promise((resolve) => setTimeout(resolve, 500));
      const times = [];
      let last = await new Promise(requestAnimationFrame);
      for (let frame = 0; frame < frames; frame++) {
        const forth = frame % 4 < 2;
        const where = {
          clientX: box.left + box.width * (0.3 + (0.4 * frame) / frames),
          clientY: box.top + box.height / 2,
        };
        // Zooming stays far out, where most buffers are in sight.
        if (kind === "zoom") {
          const deltaY = forth ? -20 : 20;
          canvas.dispatchEvent(
            new WheelEvent("wheel", { ...where, deltaY, ctrlKey: true }),
          );
        } else if (kind === "pan") {
          mouse(frame === 0 ? "mousedown" : "mousemove", where);
          if (frame === frames - 1) mouse("mouseup", where);
        } else {
          canvas.dispatchEvent(
            new PointerEvent(kind === "pick" ? "click" : "pointermove", where),
          );
        }
        const now = await new Promise(requestAnimationFrame);
        times.push(now - last);
        last = now;
      }
      return times;
    },
    [gesture, FRAMES] as const,
  );
}

const input = trace(randomRows(EVENTS, LIVE_BUFFERS, 1));
const started = performance.now();
const path = view(input, ...process.argv.slice(2));
console.log(`write  ${((performance.now() - started) / 1000).toFixed(2)} s`);
const megabytes = statSync(path).size / 1e6;
console.log(`size   ${megabytes.toFixed(1)} MB`);

const browser = await launch();
const loads: number[] = [];
for (let i = 1; i <= LOADS; i++) {
  const page = await browser.newPage({
    viewport: { width: 1440, height: 1000 },
  });
  const opened = performance.now();
  await load(page, path);
  loads.push((performance.now() - opened) / 1000);
  if ((await page.locator(".addresses [data-drawn]").count()) === 0) {
    throw new Error("the page did not draw");
  }
  if (i === LOADS) {
    console.log(
      `draw   ${quantile(loads, 0.5).toFixed(2)} s (median of ${LOADS})`,
    );
    for (const gesture of ["zoom", "pan", "hover", "pick"] as const) {
      const times = await frameTimes(page, gesture);
      const [median, tail] = [0.5, 0.95].map((q) =>
        quantile(times, q).toFixed(0),
      );
      console.log(
        `${gesture.padEnd(6)} ${median} ms a frame, 95th percentile ${tail} ms`,
      );
    }
  }
  await page.close();
}
await browser.close();
process.exitCode = megabytes < 30 && quantile(loads, 0.5) < 3 ? 0 : 1;
