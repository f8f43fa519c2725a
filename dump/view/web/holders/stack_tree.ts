// The bytes under each call, with the calls that tell nothing folded away.
import type { Owners } from "../payload.ts";
import type { Holding } from "./holding.ts";

export interface Branch {
  /** Index into the owners' calls; 0 for what has no stack. */
  call: number;
  label: string;
  isUsers: boolean;
  isFound: boolean;
  bytes: number;
  /** Largest first. */
  branches: Branch[];
}

/**
 * A library's call gets a branch only where stacks part or end, where the
 * command's text names it, or if `isFound` is true of its label.
 */
export function stackTree(
  { list, frames, calls }: Owners,
  holdings: Holding[],
  isFound: (label: string) => boolean,
): Branch[] {
  const bytes = new Map<number, number>();
  const callees = new Map<number, number[]>();
  const ends = new Map<number, number>();
  for (const holding of holdings) {
    const { stack } = list[holding.owner];
    ends.set(stack, (ends.get(stack) ?? 0) + holding.bytes);
  }
  const named = new Set<number>();
  for (const index of new Set(holdings.map(({ owner }) => owner))) {
    const { call: site, operator, stack } = list[index];
    const labels = `${site} < ${operator}`.split(" < ");
    for (let call = stack; call !== 0; call = calls.caller[call]) {
      if (labels.includes(frames.label[calls.frame[call]])) named.add(call);
    }
  }
  for (const [stack, amount] of ends) {
    for (let call = stack; call !== 0; call = calls.caller[call]) {
      if (!bytes.has(call)) {
        const siblings = callees.get(calls.caller[call]) ?? [];
        callees.set(calls.caller[call], siblings);
        siblings.push(call);
      }
      bytes.set(call, (bytes.get(call) ?? 0) + amount);
    }
  }

  // Callers come first, so each call's place is known by the time it is reached.
  const roots: Branch[] = [];
  const places = new Map([[0, roots]]);
  for (const [call, amount] of [...bytes].sort((a, b) => a[0] - b[0])) {
    const caller = calls.caller[call];
    const place = places.get(caller) ?? roots;
    const label = frames.label[calls.frame[call]];
    const branch: Branch = {
      call,
      label,
      isUsers: frames.isUsers[calls.frame[call]],
      isFound: isFound(label),
      bytes: amount,
      branches: [],
    };
    const tells =
      branch.isUsers ||
      branch.isFound ||
      named.has(call) ||
      ends.has(call) ||
      callees.get(caller)?.length !== 1;
    if (tells) place.push(branch);
    places.set(call, tells ? branch.branches : place);
  }
  const unknown = ends.get(0);
  if (unknown !== undefined) {
    roots.push({
      call: 0,
      label: "(no stack)",
      isUsers: false,
      isFound: false,
      bytes: unknown,
      branches: [],
    });
  }
  for (const place of new Set(places.values()))
    place.sort((a, b) => b.bytes - a.bytes);
  return roots;
}
