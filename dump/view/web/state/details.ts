import { exactSize, operatorName } from "../format.ts";
import type { Chunk, Region } from "../payload.ts";
import type { Details } from "../ui/tooltip.ts";
import { addressOf, binOf, knowsPadding, paddingOf } from "./memory.ts";

export function chunkDetails(
  chunk: Chunk,
  { names, regions }: { names: string[]; regions: Region[] },
): Details {
  const address = addressOf(regions[chunk.region], chunk.offset);
  const rows: Details["rows"] = [["Size", exactSize(chunk.size)]];
  if (knowsPadding(chunk)) {
    rows.push(
      ["Requested", exactSize(chunk.requested)],
      ["Padding", exactSize(paddingOf(chunk))],
    );
  }
  if (chunk.kind !== "used") rows.push(["Bin", String(binOf(chunk.size))]);
  rows.push(["Address", `${address}, region ${chunk.region}`]);
  if (chunk.step !== null) rows.push(["Step", chunk.step]);
  const titles = {
    used: operatorName(names[chunk.name]),
    free: "Free",
    pending: "Pending: freed, but a stream may still use it",
  };
  return { title: titles[chunk.kind], rows };
}
