import { counted, size } from "../format.ts";
import type { Chunk } from "../payload.ts";
import { matchesOf, ownerCell, ownerName, search } from "../search.ts";
import { Signal } from "../signal.ts";
import {
  button,
  card,
  changingText,
  choices,
  div,
  type Child,
} from "../ui/dom.ts";
import { Table, type Column } from "../ui/table.ts";
import { KIND_NAMES } from "./details.ts";
import {
  addressOf,
  chunkAt,
  knowsPadding,
  paddingOf,
  type Memory,
} from "./memory.ts";

type Listing = "blockers" | "used" | "free";

function columnsOf(
  memory: Signal<Memory>,
  reveal: (chunk: Chunk) => void,
): Column<Chunk>[] {
  const ownerOf = (chunk: Chunk) => memory.value.owners.list[chunk.owner];
  const regionOf = (chunk: Chunk) => memory.value.regions[chunk.region];
  const addressCell = (chunk: Chunk): Child => {
    const address = addressOf(regionOf(chunk), chunk.offset);
    const link = button(
      address,
      () => reveal(chunk),
      `Show ${address} on the map`,
    );
    link.className = "link";
    link.dataset.key = address;
    return link;
  };
  return [
    {
      title: "Owner",
      kind: "name",
      value: (chunk) => ownerName(ownerOf(chunk)).toLowerCase(),
      cell: (chunk) =>
        chunk.kind === "used"
          ? ownerCell(ownerOf(chunk))
          : KIND_NAMES[chunk.kind],
    },
    { title: "Size", value: (c) => c.size, cell: (c) => size(c.size) },
    {
      title: "Padding",
      minor: true,
      value: paddingOf,
      cell: (chunk) => {
        if (chunk.kind !== "used") return "";
        return knowsPadding(chunk) ? size(paddingOf(chunk)) : "unknown";
      },
    },
    {
      title: "Address",
      value: (chunk) => Number(regionOf(chunk).address) + chunk.offset,
      cell: addressCell,
    },
  ];
}

/** The rows, and what to say above them. */
function list(memory: Memory, listing: Listing): [Chunk[], string] {
  const { address } = search.value;
  if (address !== undefined) {
    const chunk = chunkAt(memory, address);
    return [
      chunk ? [chunk] : [],
      `The chunk that holds 0x${address.toString(16)}.`,
    ];
  }
  const { blockers, chunks, owners } = memory;
  const howTo = "Choose an address to see it on the map.";
  if (listing === "free")
    return [chunks.filter(({ kind }) => kind !== "used"), howTo];
  const matches = matchesOf(owners);
  const all =
    listing === "blockers"
      ? [...blockers]
      : chunks.filter(({ kind }) => kind === "used");
  const found = matches ? all.filter(({ owner }) => matches[owner]) : all;
  const finds = `The search finds ${counted(found.length, "chunk")} of ${all.length}.`;
  const plain =
    blockers.size === 0 ? `${memory.aboutBlockers} ${howTo}` : howTo;
  if (listing === "used") return [found, matches ? finds : plain];
  // The command's sentence is about all the blockers, so it goes with them.
  return [found, found.length < all.length ? finds : memory.aboutBlockers];
}

export function chunksCard(
  memory: Signal<Memory>,
  reveal: (chunk: Chunk) => void,
): HTMLElement {
  const table = new Table("Chunks", columnsOf(memory, reveal), 1, 8);
  const hint = new Signal("");
  const listing = new Signal<Listing>("used");
  const buttons = choices<Listing>(listing, [
    ["blockers", "in the way"],
    ["used", "in use"],
    ["free", "free"],
  ]);
  memory
    .map(({ blockers }) => blockers.size > 0)
    .watch((isBlocked) => {
      buttons[0].hidden = !isBlocked;
      listing.value = isBlocked ? "blockers" : "used";
    });
  const show = () => {
    const [rows, text] = list(memory.value, listing.value);
    table.show(rows, "None.");
    hint.value = text;
  };
  for (const input of [memory, listing, search]) input.watch(show);
  return card(
    "Chunks",
    null,
    div("choices", ...buttons),
    div("hint", changingText(hint)),
    table.element,
  );
}
