#include "dump/formats/logs/arenas.h"

#include <cstdint>
#include <optional>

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
    case ArenaLine::Kind::kGrowing:
      growing_ = arena_by_request_[line.bytes] = line.arena;
      arenas_.try_emplace(line.arena);
      break;
    case ArenaLine::Kind::kPool:
      arenas_[growing_].pool = line.bytes;
      break;
  }
}

void Arenas::Describe(const Names& names, State& failure) const {
  Figures& stated = failure.stated;
  const ByteRange request = *stated.failed_request_bytes;
  // The arena asks the device only for what its limit allows.
  if (!stated.room_bytes) stated.room_bytes = {request.low, kAnything.high};
  const auto name = arena_by_request_.find(request.low);
  if (name == arena_by_request_.end()) return;

  failure.allocator_name = names[name->second];
  auto [limit, pool] = arenas_.at(name->second);
  if (limit) stated.limit_bytes = ByteRange::Exactly(*limit);
  if (limit && stated.room_bytes->exact()) {
    // True even if lines are missing. The arena rounds the room down.
    pool = (*stated.limit_bytes - *stated.room_bytes).high;
  } else if (limit && pool) {
    stated.room_bytes = *stated.limit_bytes - ByteRange::Exactly(*pool);
  }
  if (pool) stated.bytes_in_use = stated.free_bytes = ByteRange{0, *pool};
}

}  // namespace bfc::internal::logs
