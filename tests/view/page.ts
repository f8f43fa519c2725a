// Drives a page as a user would, and reads back what it shows.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { launch, load, settle } from "./chromium.ts";

const browser = await launch();
after(() => browser.close());

/** A test that also fails if the page logs an error or makes a request. */
export function pageTest(
  name: string,
  makePage: () => string,
  body: (page: Page) => Promise<void>,
  device: BrowserContextOptions = {},
): void {
  test(name, { timeout: 60_000 }, async () => {
    const page = await browser.newPage({
      viewport: { width: 1280, height: 1700 },
      colorScheme: "light",
      offline: true,
      ...device,
    });
    page.setDefaultTimeout(20_000);
    const problems: string[] = [];
    const requests: string[] = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => problems.push(message.text()));
    page.on("request", (request) => requests.push(request.url()));
    try {
      await load(page, makePage());
      assert.deepEqual(problems, []);
      await body(page);
      assert.deepEqual(problems, []);
      assert.deepEqual(requests, [page.url()]);
    } finally {
      await page.close();
    }
  });
}

const NO_MARGINS = { left: 0, top: 0, right: 0, bottom: 0 };
const AXES = { left: 68, top: 18, right: 2, bottom: 24 };

/** Places within a chart are fractions across and down, inside its axes. */
export class ChartProbe {
  readonly canvas: Locator;
  readonly #page: Page;
  readonly #margins: typeof AXES;

  constructor(page: Page, label: string, index = 0) {
    this.canvas = page.getByRole("application", { name: label }).nth(index);
    this.#page = page;
    this.#margins = label === "Map of memory" ? NO_MARGINS : AXES;
  }

  async position(across: number, down: number) {
    // Now, since a scroll that came after a hover would hide its details.
    await this.canvas.scrollIntoViewIfNeeded();
    await settle(this.#page);
    const box = await this.canvas.boundingBox();
    assert(box);
    const { left, top, right, bottom } = this.#margins;
    return {
      x: left + across * (box.width - left - right),
      y: top + down * (box.height - top - bottom),
    };
  }

  async hover(across: number, down: number): Promise<Record<string, string>> {
    await this.canvas.hover({ position: await this.position(across, down) });
    return tooltipOf(this.#page);
  }

  async click(across: number, down: number): Promise<void> {
    await this.canvas.click({ position: await this.position(across, down) });
  }

  /** As #rrggbb. */
  async colourAt(across: number, down: number): Promise<string> {
    // From a copy, as reading one canvas often draws a warning.
    const bytes = await this.canvas.evaluate(
      (canvas: HTMLCanvasElement, { x, y }) => {
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy?.drawImage(canvas, -Math.floor(x), -Math.floor(y));
        return [...(copy?.getImageData(0, 0, 1, 1).data ?? [])];
      },
      await this.position(across, down),
    );
    return `#${Buffer.from(bytes.slice(0, 3)).toString("hex")}`;
  }
}

export function themeColour(page: Page, name: string): Promise<string> {
  return page.evaluate(
    (property) => getComputedStyle(document.body).getPropertyValue(property),
    `--${name}`,
  );
}

export async function definitionsOf(list: Locator) {
  const terms = await list.locator("dt").allTextContents();
  const values = await list.locator("dd").allTextContents();
  return Object.fromEntries(terms.map((term, i) => [term, values[i]]));
}

/** Its title and rows; nothing if it is hidden. */
export async function tooltipOf(page: Page): Promise<Record<string, string>> {
  await settle(page);
  const tooltip = page.locator(".tooltip");
  if (await tooltip.isHidden()) return {};
  const title = await tooltip.locator("strong").textContent();
  return { title: title ?? "", ...(await definitionsOf(tooltip)) };
}

export function rowsOf(
  page: Page,
  table: string,
  index = 0,
): Promise<string[][]> {
  return page
    .getByRole("table", { name: table })
    .nth(index)
    .locator("tbody tr")
    .evaluateAll((rows) =>
      rows.map((row) =>
        [...row.children].map((cell) => cell.textContent.trim()),
      ),
    );
}

export interface Label {
  text: string;
  left: number;
  right: number;
}

/** What a chart writes while `act` makes it draw again. */
export async function labelsDrawn(
  chart: ChartProbe,
  act: () => Promise<void>,
): Promise<Label[]> {
  const labels = await chart.canvas.evaluateHandle(
    (canvas: HTMLCanvasElement) => {
      const written: Label[] = [];
      const context = canvas.getContext("2d");
      if (!context) return written;
      const fillText = context.fillText.bind(context);
      context.fillText = (text, x, y, most) => {
        const bounds = context.measureText(text);
        written.push({
          text,
          left: x - bounds.actualBoundingBoxLeft,
          right: x + bounds.actualBoundingBoxRight,
        });
        fillText(text, x, y, most);
      };
      return written;
    },
  );
  await act();
  await settle(chart.canvas.page());
  return (await labels.jsonValue()).filter(({ text }) => text !== "");
}
