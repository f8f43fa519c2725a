import { pathToFileURL } from "node:url";
import { chromium, type Browser, type Page } from "playwright-core";

export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic"],
  });
}

/** Returns once whatever was asked for has been drawn. */
export async function settle(page: Page): Promise<void> {
  await page.evaluate(async () => {
    await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
  });
}

/** Returns once every chart has been drawn. */
export async function load(page: Page, path: string): Promise<void> {
  await page.goto(pathToFileURL(path).href);
  await page.locator("main, .note").first().waitFor();
  await settle(page);
}
