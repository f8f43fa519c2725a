import { middleOf, percent, sizeRange } from "../format.ts";
import type { ByteRange, Report } from "../payload.ts";
import { bar, card, div, el, paragraphs } from "../ui/dom.ts";

/** The rows of the command's account as bars, over the request at their scale. */
export function accountCard({ account, figures }: Report): HTMLElement | null {
  if (account.rows.length === 0) return null;
  const { request } = figures;
  const whole = account.rows.reduce((sum, row) => sum + middleOf(row.bytes), 0);
  const longest = Math.max(1, whole, request ? middleOf(request) : 0);
  const line = (
    label: string,
    bytes: ByteRange,
    share: string,
    colour: string,
    detail: string,
  ) =>
    div(
      "total",
      el("span", {}, label),
      el("span", { className: "figure" }, sizeRange(bytes)),
      el("span", { className: "hint" }, share),
      div(
        "track",
        bytes[1] > 0 ? bar(colour, middleOf(bytes) / longest) : null,
      ),
      detail === "" ? null : div("under", detail),
    );
  return card(
    account.title,
    null,
    ...account.rows.map(({ label, bytes, permille, part, detail }) =>
      line(
        label,
        bytes,
        permille === null ? "" : percent(permille / 1000),
        `part-${part}`,
        detail,
      ),
    ),
    request && line("Failed request", request, "", "request", ""),
    ...paragraphs("hint", account.remarks),
  );
}
