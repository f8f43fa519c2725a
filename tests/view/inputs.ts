// Small files whose figures can be checked by eye.
import { join } from "node:path";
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

/** A PyTorch snapshot with stacks, of one of the jobs in tests/data/kinds. */
export function snapshot(job: string): string {
  return join(import.meta.dirname, "../data/kinds", `${job}.pickle.gz`);
}

export const LLAMA = join(
  import.meta.dirname,
  "../../examples/llama_oom.pickle.gz",
);

/** One of the files in tests/data/messages. */
export function message(name: string): string {
  return join(import.meta.dirname, "../data/messages", name);
}

/** Rank 1 shares its card with another process. Rank 0 has filled its own. */
export function twoRanks(): string {
  const line = (
    rank: number,
    free: string,
    processes: string,
    allocated: string,
  ) =>
    `[rank${rank}]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 3.00 GiB. ` +
    `GPU ${rank} has a total capacity of 40.00 GiB of which ${free} GiB is free. ${processes} ` +
    `Of the allocated memory ${allocated} GiB is allocated by PyTorch, and 512.00 MiB ` +
    "is reserved by PyTorch but unallocated.\n";
  const own = (size: string) =>
    `Including non-PyTorch memory, this process has ${size} GiB memory in use.`;
  return file(
    "ranks.log",
    line(
      1,
      "2.00",
      `Process 4321 has 24.00 GiB memory in use. ${own("14.00")}`,
      "13.00",
    ) + line(0, "1.00", own("39.00"), "38.00"),
  );
}

/** One region of 16 MiB, with the middle of its list of chunks left out. */
export function cutLog(): string {
  const lines = [
    "Allocator (GPU_0_bfc) ran out of memory trying to allocate 5.00MiB (rounded to 5242880)requested by op conv",
    "BFCAllocator dump for GPU_0_bfc",
    "Next region of size 16777216",
    "InUse at 7f0000000000 of size 2097152 next 1",
    "[...]",
    "Free  at 7f0000c00000 of size 1048576 next 8",
    "InUse at 7f0000d00000 of size 3145728 next 18446744073709551615",
    "Sum Total of in-use chunks: 15.00MiB",
    "Total bytes in pool: 16777216 memory_limit_: 16777216 available bytes: 0 curr_region_allocation_bytes_: 33554432",
  ];
  return file("cut.md", lines.join("\n") + "\n");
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
