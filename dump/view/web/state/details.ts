import { exactSize } from "../format.ts";
import type { Chunk, ChunkKind, Owners, Region } from "../payload.ts";
import { ownerName } from "../search.ts";
import type { Details } from "../ui/tooltip.ts";
import { addressOf, binOf, knowsPadding, paddingOf } from "./memory.ts";

export const KIND_NAMES: Record<ChunkKind, string> = {
  used: "in use",
  free: "free",
  pending: "pending",
  "other-stream": "idle in another stream",
  "other-pool": "idle in another pool",
};

export function chunkDetails(
  chunk: Chunk,
  { owners, regions }: { owners: Owners; regions: Region[] },
): Details {
  const region = regions[chunk.region];
  const owner = owners.list[chunk.owner];
  const address = addressOf(region, chunk.offset);
  const rows: Details["rows"] = [["Size", exactSize(chunk.size)]];
  if (knowsPadding(chunk)) {
    rows.push(
      ["Requested", exactSize(chunk.requested)],
      ["Padding", exactSize(paddingOf(chunk))],
    );
  }
  if (chunk.kind !== "used") rows.push(["Bin", String(binOf(chunk.size))]);
  rows.push([
    "Address",
    region.guessed ? address : `${address}, region ${chunk.region}`,
  ]);
  if (chunk.kind === "used") {
    const about: Details["rows"] = [
      ["Kind", owner.leaked ? `${owner.kind}, leaked` : owner.kind],
      ["Call", owner.call],
      ["Module", owner.module],
    ];
    rows.push(...about.filter(([, text]) => text !== ""));
  }
  if (chunk.step !== null) rows.push(["Step", chunk.step]);
  const titles = {
    used: ownerName(owner),
    free: "Free",
    pending: "Pending: freed, but a stream may still use it",
    "other-stream": "Idle in another stream: it serves only that stream",
    "other-pool": "Idle in another pool: the request could not use it",
  };
  return { title: titles[chunk.kind], rows };
}
