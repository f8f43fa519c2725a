#include "dump/replay/exact_state.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/base/pytorch_settings.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "dump/replay/prepare.h"
#include "dump/replay/replay.h"
#include "dump/replay/settings.h"

namespace bfc {
namespace {

using SizeByAddress = absl::flat_hash_map<uint64_t, uint64_t>;

// Of the blocks that were live at the last failure, and freed after it.
std::optional<SizeByAddress> ReplayedSizes(History history) {
  PrepareForReplay(history);
  const size_t failure = history.failures.back().events;
  std::vector<uint64_t> sizes(history.buffers.size());
  const auto on_event = [&](const ReplayedEvent& replayed) {
    const Event& event = history.events[replayed.index];
    if (replayed.as_recorded && event.kind == Event::Kind::kAllocate) {
      sizes[event.buffer] = replayed.chunk_bytes;
    }
  };
  if (!Replay(history, OwnAllocator(history), {.on_event = on_event}).ok()) {
    return std::nullopt;
  }
  SizeByAddress by_address;
  size_t first_born_after = history.buffers.size();
  for (size_t i = failure; i < history.events.size(); ++i) {
    const Event& event = history.events[i];
    if (event.kind != Event::Kind::kFree) {
      first_born_after = std::min<size_t>(first_born_after, event.buffer);
    } else if (event.buffer < first_born_after) {
      if (sizes[event.buffer] == 0) return std::nullopt;
      by_address[history.buffers[event.buffer].address] = sizes[event.buffer];
    }
  }
  return by_address;
}

// Moves the border between each of those blocks and the free one after it.
bool Resize(std::vector<Chunk>& chunks, const SizeByAddress& sizes) {
  for (size_t i = 0; i < chunks.size(); ++i) {
    Chunk& chunk = chunks[i];
    const auto found = sizes.find(chunk.address);
    if (!chunk.in_use || found == sizes.end() || found->second == chunk.size) {
      continue;
    }
    if (i + 1 == chunks.size()) return false;
    Chunk& next = chunks[i + 1];
    const uint64_t border = chunk.address + found->second;
    if (next.in_use || next.address != chunk.end() || border > next.end()) {
      return false;
    }
    chunk.size = found->second;
    next.size = next.end() - border;
    next.address = border;
  }
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.size == 0; });
  return true;
}

void Resolve(const History& history, State& state) {
  const std::optional<SizeByAddress> sizes = ReplayedSizes(history);
  std::vector<Chunk> chunks = state.chunks;
  if (!sizes || !Resize(chunks, *sizes)) return;
  // The largest usable hole may be one of those that shrank.
  for (const Chunk& hole : state.chunks) {
    if (hole.in_use ||
        state.stated.usable_hole_bytes != ByteRange::Exactly(hole.size))
      continue;
    const auto now =
        std::ranges::lower_bound(chunks, hole.end(), {}, &Chunk::end);
    state.stated.usable_hole_bytes =
        ByteRange::Exactly(now->in_use ? 0 : now->size);
    break;
  }
  state.chunks = std::move(chunks);
  state.complete = true;
  state.stated.bytes_in_use.reset();
  state.stated.free_bytes.reset();
  state.stated.largest_free_bytes.reset();
  state.stated.padding_bytes.reset();
}

}  // namespace

void ResolveBlockSizes(Contents& contents) {
  for (const History& history : contents.histories) {
    if (!history.pytorch || history.failures.empty()) continue;
    const bool stock = history.pytorch->conf.settings == PyTorchSettings();
    for (State& state : contents.states) {
      if (state.allocator_name == history.allocator_name &&
          state.stated.failed_request_bytes && !(state.complete && stock)) {
        Resolve(history, state);
      }
    }
  }
}

}  // namespace bfc
