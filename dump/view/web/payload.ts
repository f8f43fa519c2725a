// What payload.cc writes: JSON, deflated, in base64. Private to the page.
//
// Addresses are offsets into regions, so that they are exact as doubles.
// Moment t is the time just after event t, counted from 1.

export type ByteRange = [low: number, high: number];

export interface Region {
  address: string;
  size: number;
  /** Not one that the file names: only a stretch that its chunks lie in. */
  guessed: boolean;
}

/** What buffers or chunks have in common. A text is empty where unknown. */
export interface Owner {
  operator: string;
  kind: string;
  leaked: boolean;
  /** The user's line, and the library's call under it. */
  line: string;
  call: string;
  module: string;
  /** Index of the innermost call; 0 if unknown. */
  stack: number;
}

export interface Owners {
  /** The first is for what has no owner. */
  list: Owner[];
  /** In the order to show them. Empty if the file does not tell kinds. */
  kinds: string[];
  /** Which recording option would tell more. */
  hint: string;
  frames: Columns<{ label: string; isUsers: boolean }>;
  /** A tree whose root is 0. A caller comes before its calls. */
  calls: Columns<{ caller: number; frame: number }>;
}

export interface Extent {
  region: number;
  offset: number;
  size: number;
}

/** The last two are holes that would hold the failed request, but may not. */
export type ChunkKind =
  "used" | "free" | "pending" | "other-stream" | "other-pool";

export interface Chunk extends Extent {
  kind: ChunkKind;
  /** 0 if free or unknown. */
  requested: number;
  /** Index into the list of owners. */
  owner: number;
  step: string | null;
}

export interface Figures {
  inUse: ByteRange | null;
  largestFree: ByteRange | null;
  /** Set where the request could use only some of the holes. */
  largestUsable: ByteRange | null;
  padding: ByteRange | null;
  limit: ByteRange | null;
  request: ByteRange | null;
}

export type KindDetail = [kind: string, detail: string];

export interface AccountRow {
  part: string;
  label: string;
  bytes: ByteRange;
  permille: number | null;
  detail: string;
}

/** Where the whole device or limit went. No two rows overlap. */
export interface Account {
  title: string;
  rows: AccountRow[];
  remarks: string[];
}

/** Buffers that a file lists with no address. A text is empty where unknown. */
export interface Listed {
  /** Of each. */
  size: ByteRange;
  count: number;
  shape: string;
  operator: string;
  line: string;
}

/** Keys in snake case are those of `bfc analyze --json`. */
export interface Words {
  headline: string;
  advice: string[];
  ruled_out: string | null;
}

export interface Report extends Words {
  /** What `--report` takes. */
  number: number;
  /** The rank or device. */
  origin: string;
  allocator: string | null;
  verdict: string;
  /** The answer in a word or two, and in a line. */
  label: string;
  title: string;
  figures: Figures;
  account: Account;
  failedOperator: string;
  failedLine: string;
  kindDetails: KindDetail[];
  owners: Owners;
  regions: Region[];
  complete: boolean;
  listed: Listed[];
  /** By region, then offset. */
  chunks: Columns<Chunk>;
  /** Indices of the chunks whose freeing would make room for the request. */
  blockers: number[];
  aboutBlockers: string;
  /** Where the request would then go. */
  site: Extent | null;
}

/** A list, as one array per field. */
export type Columns<Row> = { [Field in keyof Row]: Row[Field][] };

/** An extent from one moment until another. Listed in order of `from`. */
export interface Span extends Extent {
  from: number;
  /** 0 if it never ends. */
  until: number;
}

/** One replay of a history. */
export interface Replay {
  options: string;
  outcome: string;
  peaks: { inUse: number; held: number };
  limit: number | null;
  /** The last moment: that of the failure, if any. */
  end: number;
  regions: Region[];
  /** Of each buffer that was placed. */
  placed: { region: number[]; offset: number[]; padding: number[] };
  held: Columns<Span>;
  /** Freed while a stream might use them. */
  pending: Columns<Span>;
  failure: Report | null;
}

export interface Leak {
  op_name: string | null;
  line: string | null;
  bytes_per_step: number;
}

/** A request that failed when the job was recorded. It is no buffer. */
export interface Refusal {
  moment: number;
  bytes: number;
}

/** Its words are what it says by itself, whatever allocator serves it. */
export interface History extends Words {
  allocator: string | null;
  kindDetails: KindDetail[];
  caveats: string[];
  /** Whether the leaks are large enough to lead. The fastest is first. */
  hasLeak: boolean;
  leaks: Leak[];
  /** In order. */
  refusals: Refusal[];
  /** The last of those, if the job died of it. It is an event of 0 bytes. */
  death: Refusal | null;
  peak: { bytes: number; moment: number };
  events: number;
  /** How many of the first events place buffers from before the history. */
  liveAtStart: number;
  owners: Owners;
  buffers: {
    /** Moments since the previous buffer's birth. */
    wait: number[];
    /** In moments; 0 if it is never freed. */
    lifetime: number[];
    bytes: number[];
    owner: number[];
    /** If empty, buffer i has id i + 1. */
    id: string[];
  };
  steps: { moment: number[]; label: string[] };
  replays: Replay[];
}

export interface Payload {
  file: string;
  kind: string;
  notes: string[];
  opensOnHistory: boolean;
  /** Both with the worst first. */
  reports: Report[];
  histories: History[];
}

export async function decode(base64: string): Promise<Payload> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const json = new Blob([bytes])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(json).json()) as Payload;
}
