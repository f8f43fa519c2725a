import { definitions, el } from "./ui/dom.ts";

const CONTROLS: [string, string][] = [
  [
    "Zoom",
    "pinch, Ctrl + wheel, the wheel once a chart is clicked, or + and −",
  ],
  ["Zoom addresses", "Shift + wheel, or ] and ["],
  ["Pan", "drag, or Shift + arrows; 0 resets"],
  ["Details", "hover, tap, or arrows"],
  ["Pick a moment", "click, or Enter"],
];

export function footer(licences: string): HTMLElement {
  return el(
    "footer",
    {},
    definitions("controls", CONTROLS),
    el(
      "details",
      {},
      el("summary", {}, "Licences of the libraries in this page"),
      el("pre", {}, licences),
    ),
  );
}
