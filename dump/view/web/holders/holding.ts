import type { Owners } from "../payload.ts";
import { matchesOf } from "../search.ts";

/** A live buffer, or a chunk in use. */
export interface Holding {
  owner: number;
  bytes: number;
  /** Null if unknown. */
  padding: number | null;
}

/** All that is in use at one moment. */
export interface Holdings {
  owners: Owners;
  list: Holding[];
}

export function totalOf(list: Holding[]): number {
  return list.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** Those that the search finds. */
export function foundIn({ owners, list }: Holdings): Holding[] {
  const matches = matchesOf(owners);
  return matches ? list.filter(({ owner }) => matches[owner]) : list;
}
