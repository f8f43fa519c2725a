#include "dump/analysis/diff.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"

namespace bfc {
namespace {

void Count(Amount& amount, const Chunk& chunk) {
  ++amount.chunks;
  amount.bytes += chunk.size;
}

// Zero and empty mean "not recorded".
template <typename T>
bool MayBeEqual(const T& a, const T& b) {
  return a == b || a == T{} || b == T{};
}

bool IsSame(const State& before, const Chunk& old, const State& after,
            const Chunk& now) {
  return old.in_use && old.address == now.address && old.size == now.size &&
         MayBeEqual(old.requested_size, now.requested_size) &&
         MayBeEqual(old.action_count, now.action_count) &&
         MayBeEqual(old.step_id, now.step_id) &&
         MayBeEqual(before.names[old.op_name], after.names[now.op_name]);
}

template <typename Key, typename Table>
std::vector<Change<Key>> Ranked(Table table) {
  std::vector<Change<Key>> changes;
  for (auto& [key, change] : table) {
    if (change.before == change.after) continue;
    change.key = key;
    changes.push_back(std::move(change));
  }
  std::ranges::sort(changes, [](const auto& a, const auto& b) {
    return a.growth() != b.growth() ? a.growth() > b.growth() : a.key < b.key;
  });
  return changes;
}

int64_t Signed(uint64_t bytes) {
  return static_cast<int64_t>(
      std::min<uint64_t>(bytes, std::numeric_limits<int64_t>::max()));
}

}  // namespace

std::optional<ChunkDiff> DiffChunks(const State& before, const State& after) {
  if (!before.complete || !after.complete) return std::nullopt;
  ChunkDiff diff;
  absl::flat_hash_map<std::string_view, Change<std::string>> by_operator;
  absl::flat_hash_map<uint64_t, Change<uint64_t>> by_size;
  for (const Chunk& chunk : before.chunks) {
    if (!chunk.in_use) continue;
    Count(diff.before, chunk);
    Count(by_operator[before.names[chunk.op_name]].before, chunk);
    Count(by_size[chunk.size].before, chunk);
  }

  auto old = before.chunks.begin();
  for (const Chunk& chunk : after.chunks) {
    if (!chunk.in_use) continue;
    Change<std::string>& of_operator = by_operator[after.names[chunk.op_name]];
    Change<uint64_t>& of_size = by_size[chunk.size];
    Count(diff.after, chunk);
    Count(of_operator.after, chunk);
    Count(of_size.after, chunk);

    while (old != before.chunks.end() && old->address < chunk.address) ++old;
    if (old == before.chunks.end() || !IsSame(before, *old, after, chunk)) {
      continue;
    }
    Count(diff.stayed, chunk);
    Count(of_operator.stayed, chunk);
    Count(of_size.stayed, chunk);
    diff.stayed_chunks.push_back(chunk);
  }
  std::ranges::stable_sort(diff.stayed_chunks, std::greater(), &Chunk::size);
  diff.by_operator = Ranked<std::string>(std::move(by_operator));
  diff.by_size = Ranked<uint64_t>(std::move(by_size));
  return diff;
}

std::optional<InUseGrowth> GrowthBetween(const State& before,
                                         const State& after) {
  const std::optional<ByteRange> old = FiguresOf(before).bytes_in_use;
  const std::optional<ByteRange> now = FiguresOf(after).bytes_in_use;
  if (!old || !now) return std::nullopt;
  return InUseGrowth{Signed(now->low) - Signed(old->high),
                     Signed(now->high) - Signed(old->low)};
}

}  // namespace bfc
