// Small files whose figures can be checked by eye.
import { file } from "./command.ts";

export const MIB = 2 ** 20;

/** A full 16 MiB region in which a request for 5 MiB finds only smaller holes. */
export function fragmentedDump(firstName = "conv"): string {
  const chunks: [size: number, requested: number, name: string][] = [
    [4, 3, firstName],
    [3, 0, ""],
    [1, 1, "bias"],
    [2, 0, ""],
    [5, 5, "dense"],
    [1, 0, "pending"],
  ];
  let address = 2 ** 32;
  const chunk = chunks.map(([size, requested, name]) => ({
    address: (address += size * MIB) - size * MIB,
    size: size * MIB,
    requestedSize: requested * MIB,
    inUse: requested > 0,
    opName: requested > 0 ? name : "",
    freedAtCount: name === "pending" ? 7 : 0,
  }));
  return file("dump.json", JSON.stringify({ allocatorName: firstName, chunk }));
}

export function trace(
  rows: string[],
  header = "op,id,bytes,step,name",
): string {
  return file("trace.csv", [header, ...rows, ""].join("\n"));
}

/** Seven events that reach 16 MiB; "logits" cannot use the hole of "embed". */
export function smallTrace(firstName = "embed"): string {
  return trace([
    `a,e,${4 * MIB},1,"${firstName.replaceAll('"', '""')}"`,
    `a,w,${4 * MIB - 100},1,weights`,
    "f,e,,1,",
    `a,l,${8 * MIB},2,logits`,
    `a,s,${2 * MIB},2,scratch`,
    "f,l,,2,",
    "f,s,,2,",
  ]);
}

/** Numbers in [0, 1), the same for the same seed. */
export function seededRandom(seed: number): () => number {
  return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}

/**
 * Rows that keep about `live` buffers alive and free them in no order. Sizes
 * run from 256 bytes to 16 MiB, evenly by logarithm.
 */
export function randomRows(
  events: number,
  live: number,
  seed: number,
): string[] {
  const random = seededRandom(seed);
  const alive: number[] = [];
  return Array.from({ length: events }, (_, id) => {
    const step = Math.floor((20 * id) / events);
    if (random() * 2 * live >= alive.length) {
      alive.push(id);
      const bytes = Math.floor(2 ** (8 + 16 * random()));
      return `a,${id},${bytes},${step},op_${Math.floor(1000 * random() ** 3)}`;
    }
    const index = Math.floor(random() * alive.length);
    const freed = alive[index];
    alive[index] = alive[alive.length - 1];
    alive.pop();
    return `f,${freed},,${step},`;
  });
}
