import { size } from "../format.ts";
import { nameButton } from "../search.ts";
import type { Signal } from "../signal.ts";
import { bar, div, key } from "../ui/dom.ts";
import { totalOf, type Holdings } from "./holding.ts";

/** The name of a kind's colour and class in theme.css. */
export function kindColour(kind: string): string {
  return `kind-${kind}`;
}

/** One bar of all the kinds, over their sizes. */
export function kindsBar(holdings: Signal<Holdings>): HTMLElement | null {
  const { kinds } = holdings.value.owners;
  if (kinds.length === 0) return null;
  const whole = div("whole");
  const sizes = kinds.map(() => div("figure"));
  holdings.watch(({ owners, list }) => {
    const totals = kinds.map((kind) =>
      totalOf(list.filter(({ owner }) => owners.list[owner].kind === kind)),
    );
    const all = totalOf(list);
    totals.forEach((total, i) => (sizes[i].textContent = size(total)));
    whole.replaceChildren(
      ...kinds.flatMap((kind, i) =>
        totals[i] === 0 ? [] : [bar(kindColour(kind), totals[i] / all)],
      ),
    );
  });
  const entries = kinds.map((kind, i) =>
    div("", key(kindColour(kind), nameButton("kind", kind)), sizes[i]),
  );
  return div("kinds", whole, div("kind-sizes", ...entries));
}
