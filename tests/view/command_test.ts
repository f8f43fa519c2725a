import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { BFC, bfc, file, payloadOf, scratchPath, view } from "./command.ts";
import { fragmentedDump, smallTrace, trace } from "./inputs.ts";

function assertRefused(args: string[], output: string, why: RegExp): void {
  const before = readFileSync(output, "utf8");
  const result = spawnSync(BFC, ["view", ...args, "-o", output], {
    encoding: "utf8",
  });
  assert.equal(result.status, 2);
  assert.match(result.stderr.replace(/\s+/g, " "), why);
  assert.equal(readFileSync(output, "utf8"), before);
}

test("the input is never overwritten, under any name", () => {
  const input = smallTrace();
  symlinkSync(input, scratchPath("link.html"));
  assertRefused([input], input, /also the input/);
  assertRefused([input], scratchPath("link.html"), /also the input/);
});

test("a refusal names its cause and leaves the old page", () => {
  const page = file("old.html", "old");
  assertRefused([trace(["a,1,8,,", "f,2,,,"])], page, /trace\.csv.*3/);
  assertRefused(
    [smallTrace(), "--versus", "policy=best"],
    page,
    /--versus.*best/,
  );
  assertRefused([smallTrace(), "--versus", "backing=host"], page, /simulated/);
  assertRefused(
    [smallTrace(), "--allocator", "gpu"],
    page,
    /no allocator "gpu"/,
  );
  assertRefused([fragmentedDump(), "--report", "2"], page, /holds 1 report/);
  assertRefused([fragmentedDump(), "--limit", "1G"], page, /only states/);
});

test("--json gives the page's name and size", () => {
  const output = scratchPath("page.html");
  const answer: unknown = JSON.parse(
    bfc("view", smallTrace(), "-o", output, "--json"),
  );
  assert.deepEqual(answer, { output, bytes: readFileSync(output).length });
});

test("a page names its file but not the folder", async () => {
  assert.equal((await payloadOf(view(smallTrace()))).file, "trace.csv");
});

test("a name that is not UTF-8 is kept, with replacement characters", async () => {
  const bytes = Buffer.from(
    "op,id,bytes,name\na,1,8,caf\xe9 au lait\n",
    "latin1",
  );
  const { histories } = await payloadOf(view(file("latin.csv", bytes)));
  assert.match(histories[0].owners.list[1].operator, /^caf. au lait$/);
});
