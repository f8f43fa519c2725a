// Runs the built command, in a scratch folder. prepare.sh says where it is.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { decode, type Payload } from "../../dump/view/web/payload.ts";

export const BFC = process.env.BFC ?? "bfc";

const scratch = mkdtempSync(join(tmpdir(), "bfc-view-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function scratchPath(name: string): string {
  return join(scratch, name);
}

export function file(name: string, content: string | Uint8Array): string {
  writeFileSync(scratchPath(name), content);
  return scratchPath(name);
}

export function bfc(...args: string[]): string {
  return execFileSync(BFC, args, { encoding: "utf8", stdio: "pipe" });
}

let pages = 0;

/** Returns the path of the page. */
export function view(input: string, ...flags: string[]): string {
  const page = scratchPath(`${pages++}.html`);
  bfc("view", input, "-o", page, ...flags);
  return page;
}

export function payloadOf(page: string): Promise<Payload> {
  const match = /id="payload">([^<]*)</.exec(readFileSync(page, "utf8"));
  return decode(match?.[1] ?? "");
}
