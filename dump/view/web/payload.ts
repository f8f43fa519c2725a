// What payload.cc writes: JSON, deflated, in base64. Private to the page.
//
// Addresses are offsets into regions, so that they are exact as doubles.
// Moment t is the time just after event t, counted from 1.

export type ByteRange = [low: number, high: number];

export interface Region {
  address: string;
  size: number;
}

export interface Extent {
  region: number;
  offset: number;
  size: number;
}

export type ChunkKind = "used" | "free" | "pending";

export interface Chunk extends Extent {
  kind: ChunkKind;
  /** 0 if free or unknown. */
  requested: number;
  /** Index into the names. */
  name: number;
  step: string | null;
}

export interface Figures {
  inUse: ByteRange | null;
  free: ByteRange | null;
  largestFree: ByteRange | null;
  padding: ByteRange | null;
  limit: ByteRange | null;
  request: ByteRange | null;
}

export interface Report {
  allocator: string | null;
  verdict: string;
  headline: string;
  advice: string[];
  figures: Figures;
  failedOperator: string;
  names: string[];
  regions: Region[];
  complete: boolean;
  /** By region, then offset. */
  chunks: Columns<Chunk>;
  /** Indices of the chunks whose freeing would make room for the request. */
  blockers: number[];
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

export interface History {
  allocator: string | null;
  hidesOlderBuffers: boolean;
  freesUnknown: boolean;
  events: number;
  /** How many of the first events place buffers from before the history. */
  liveAtStart: number;
  names: string[];
  buffers: {
    /** Moments since the previous buffer's birth. */
    wait: number[];
    /** In moments; 0 if it is never freed. */
    lifetime: number[];
    bytes: number[];
    name: number[];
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
