#include "dump/formats/logs/arenas.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

void Arenas::Add(const ArenaLine& line) {
  switch (line.kind) {
    case ArenaLine::Kind::kCreated:
      arenas_[line.arena] = {.pool = 0};
      if (line.bytes != kAnything.high) arenas_[line.arena].limit = line.bytes;
      break;
    case ArenaLine::Kind::kReserved:
      arenas_[line.arena].reserved =
          arenas_[line.arena].reserved + ByteRange{0, line.bytes};
      break;
    case ArenaLine::Kind::kGrowing:
      growing_ = arena_by_request_[line.bytes] = line.arena;
      // If the last attempt had no outcome, lines are missing.
      if (Arena& arena = arenas_[line.arena];
          std::exchange(arena.is_growing, true)) {
        arena.pool.reset();
      }
      break;
    case ArenaLine::Kind::kPool:
      arenas_[growing_].is_growing = false;
      arenas_[growing_].reserved = {};
      arenas_[std::exchange(growing_, 0)].pool = line.bytes;
      break;
  }
}

void Arenas::Describe(const Names& names, State& failure) {
  Figures& stated = failure.stated;
  const ByteRange request = *stated.failed_request_bytes;
  // The arena asks the device only for what its limit allows.
  if (!stated.room_bytes) stated.room_bytes = {request.low, kAnything.high};
  const auto name = arena_by_request_.find(request.low);
  if (name == arena_by_request_.end()) return;

  failure.allocator_name = names[name->second];
  Arena& arena = arenas_.at(name->second);
  arena.is_growing = false;
  std::optional<ByteRange> pool;
  if (arena.pool) pool = ByteRange::Exactly(*arena.pool) + arena.reserved;
  if (arena.limit) {
    const ByteRange limit = ByteRange::Exactly(*arena.limit);
    stated.limit_bytes = limit;
    if (stated.room_bytes->exact()) {
      pool = limit - *stated.room_bytes;  // True even if lines are missing.
    } else if (pool && (limit - *pool).high >= request.low) {
      const ByteRange room = limit - *pool;
      stated.room_bytes = {std::max(room.low, request.low), room.high};
    }
  }
  if (pool) stated.bytes_in_use = stated.free_bytes = ByteRange{0, pool->high};
}

}  // namespace bfc::internal::logs
