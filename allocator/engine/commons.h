#ifndef BFC_ALLOCATOR_ENGINE_COMMONS_H_
#define BFC_ALLOCATOR_ENGINE_COMMONS_H_

#include <atomic>
#include <cstdint>
#include <optional>

#include "allocator/base/allocation.h"
#include "allocator/base/options.h"
#include "allocator/base/stream.h"
#include "allocator/base/units.h"
#include "allocator/growth/supply.h"
#include "allocator/policy/rules.h"
#include "allocator/streams/device.h"

namespace bfc::internal {

// What the shards of one allocator have in common.
struct Commons {
  // Whether a stream can have a shard of its own.
  bool has_lanes() const { return device.lazy() && !options.timestamps; }

  const Options& options;
  const PolicyRules rules;
  Supply& supply;
  Device& device;

  // These change only while all shards are locked.
  std::atomic<uint32_t> shard_count = 0;
  uint64_t safe_frontier = 0;
  bool observed = false;
  bool recording = false;
  int waiters = 0;  // Threads that are waiting for the whole device.

  alignas(64) std::atomic<uint64_t> timing_count = 0;
};

// Whose requests a shard serves. With a stream it is a "lane": what the stream
// frees there is at once free for it, and for nobody else.
struct Tenant {
  Pool pool = Pool::kCommon;
  std::optional<Stream> stream;

  bool plain() const { return *this == Tenant(); }
  // Seldom the same for two tenants.
  uint64_t key() const {
    return (stream ? static_cast<uint64_t>(*stream) + 1 : 0) ^
           static_cast<uint64_t>(pool) * 0x9E3779B97F4A7C15;
  }
  bool operator==(const Tenant&) const = default;
};

struct Totals {
  Bytes bytes_in_use{};
  Bytes requested_bytes{};
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_COMMONS_H_
