import type { ByteRange } from "./payload.ts";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
const grouped = new Intl.NumberFormat("en-US");
const [oneDecimal, twoDecimals] = [1, 2].map(
  (digits) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      roundingMode: "halfEven",
      useGrouping: false,
    }),
);

/** The largest binary unit that does not exceed `bytes`. */
export function unitOf(bytes: number): { name: string; bytes: number } {
  let power = 0;
  while (bytes >= 1024 ** (power + 1)) power++;
  return { name: UNITS[power], bytes: 1024 ** power };
}

/** Rounds as the command does: "512 B", "3.50 KiB", "924.2 MiB". */
export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const unit = unitOf(bytes);
  const value = bytes / unit.bytes;
  return `${(value < 100 ? twoDecimals : oneDecimal).format(value)} ${unit.name}`;
}

export function exactSize(bytes: number): string {
  return bytes < 1024 ? size(bytes) : `${size(bytes)} (${count(bytes)} B)`;
}

/** Exactly, as "12 GiB + 345 MiB + 7 KiB". */
export function sizeInParts(bytes: number): string {
  const unit = unitOf(bytes);
  const rest = bytes % unit.bytes;
  const part = `${(bytes - rest) / unit.bytes} ${unit.name}`;
  return rest === 0 ? part : `${part} + ${sizeInParts(rest)}`;
}

/** A figure that its file may have rounded, or only bounded. */
export function sizeRange([low, high]: ByteRange): string {
  if (low === high) return size(low);
  if (high - low <= high / 50) return `≈ ${size(Math.round((low + high) / 2))}`;
  if (high > Number.MAX_SAFE_INTEGER) return `≥ ${size(low)}`;
  return low === 0 ? `≤ ${size(high)}` : `${size(low)} to ${size(high)}`;
}

export function middleOf([low, high]: ByteRange): number {
  return high > Number.MAX_SAFE_INTEGER ? low : Math.round((low + high) / 2);
}

export function count(value: number): string {
  return grouped.format(value);
}

export function counted(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function percent(fraction: number): string {
  return `${(100 * fraction).toFixed(1)}%`;
}
