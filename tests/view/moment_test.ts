// The page rebuilds the state at each moment. It must be the allocator's own.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Buffers } from "../../dump/view/web/history/buffers.ts";
import { memoryAt } from "../../dump/view/web/history/moment.ts";
import { Run } from "../../dump/view/web/history/run.ts";
import { bfc, payloadOf, scratchPath, view } from "./command.ts";
import { randomRows, trace } from "./inputs.ts";

interface DumpedChunk {
  address: string;
  size: string;
  requested_size?: string;
  op_name?: string;
  in_use?: boolean;
  freed_at_count?: string;
}

function dumpedChunks(input: string, flags: string[]) {
  const path = scratchPath("state.json");
  bfc("replay", input, "--dump", path, ...flags);
  const dump = JSON.parse(readFileSync(path, "utf8")) as {
    chunk: DumpedChunk[];
  };
  return dump.chunk.map((chunk) => {
    const unused = Number(chunk.freed_at_count) > 0 ? "pending" : "free";
    return {
      address: Number(chunk.address),
      size: Number(chunk.size),
      kind: chunk.in_use ? "used" : unused,
      requested: Number(chunk.requested_size ?? 0),
      name: chunk.in_use ? chunk.op_name : "",
    };
  });
}

const rows = randomRows(1500, 30, 7);
const onStreams = rows.map((row) => `${row},${Number(row.split(",")[1]) % 3}`);
const CASES: [flags: string, rows: string[]][] = [
  ["--growth paged", rows],
  ["--growth paged --limit 112MiB", rows],
  ["--growth paged --limit 64MiB --page-size 64KiB", rows],
  ["--growth paged --keep-free 4MiB", rows],
  ["--growth regions --keep-free 0", rows],
  ["--growth fixed --limit 1GiB", rows],
  ["--policy tensorflow", rows],
  ["--policy tensorflow --limit 80MiB", rows],
  ["--policy pytorch --limit 160MiB", rows],
  ["--pytorch-conf expandable_segments:True", rows],
  ["--growth regions", onStreams],
  ["--growth paged --limit 128MiB", onStreams],
];

for (const [text, events] of CASES) {
  const streams = events === onStreams;
  test(`moments match the allocator: ${text}${streams ? ", on streams" : ""}`, async () => {
    const flags = text.split(" ");
    const upTo = (end: number) =>
      trace(
        events.slice(0, end),
        `op,id,bytes,step,name${streams ? ",stream" : ""}`,
      );
    const [history] = (await payloadOf(view(upTo(Infinity), ...flags)))
      .histories;
    const run = new Run(new Buffers(history), history.replays[0]);
    for (let eighth = 1; eighth <= 8; eighth++) {
      const moment = Math.ceil((run.replay.end * eighth) / 8);
      const { chunks, owners, regions } = memoryAt(run, moment);
      const shown = chunks.map(
        ({ region, offset, size, kind, requested, owner }) => {
          const address = Number(regions[region].address) + offset;
          return {
            address,
            size,
            kind,
            requested,
            name: kind === "used" ? owners.list[owner].operator : "",
          };
        },
      );
      assert.deepEqual(
        shown,
        dumpedChunks(upTo(moment), flags),
        `at moment ${moment}`,
      );
      const held = chunks.reduce((sum, { size }) => sum + size, 0);
      assert.equal(run.held.values[moment], held);
    }
  });
}
