// The colours live in theme.css; canvases read them from there.
import { Signal } from "../signal.ts";
import { button } from "./dom.ts";

export type Rgb = [red: number, green: number, blue: number];

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map<string, string>();

export const dark = new Signal(systemIsDark.matches);
systemIsDark.addEventListener("change", (event) => {
  dark.value = event.matches;
});
dark.watch((isDark) => {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  colours.clear();
});

/** The value of `--name`. */
export function colour(name: string): string {
  const value =
    colours.get(name) ??
    getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
  colours.set(name, value);
  return value;
}

export function rgb(name: string): Rgb {
  const hex = colour(name).slice(1);
  // Minifying shortens #ffffff to #fff.
  const value = parseInt(
    hex.length === 3 ? hex.replace(/./g, "$&$&") : hex,
    16,
  );
  return [value >> 16, (value >> 8) & 255, value & 255];
}

export function mix(from: Rgb, to: Rgb, amount: number): Rgb {
  const channel = (i: number) => from[i] + (to[i] - from[i]) * amount;
  return [channel(0), channel(1), channel(2)];
}

/** The colour of something that the search did not match. */
export function dimmed(original: Rgb): Rgb {
  return mix(original, rgb("free"), 0.85);
}

/** Black or white, whichever reads better on `background`. */
export function inkOn([red, green, blue]: Rgb): string {
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#000" : "#fff";
}

export function themeButton(): HTMLElement {
  const toggle = button("", () => (dark.value = !dark.value), "Switch theme");
  dark.watch((isDark) => (toggle.textContent = isDark ? "Light" : "Dark"));
  return toggle;
}
