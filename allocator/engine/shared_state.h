#ifndef BFC_ALLOCATOR_ENGINE_SHARED_STATE_H_
#define BFC_ALLOCATOR_ENGINE_SHARED_STATE_H_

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
struct SharedState {
  // Whether a stream can have a shard of its own.
  bool has_stream_shards() const {
    return device.has_streams() && !options.timestamps;
  }

  const Options& options;
  const PolicyRules rules;
  Supply& supply;
  Device& device;

  // These change only while all shards are locked.
  std::atomic<uint32_t> shard_count = 0;
  uint64_t safe_frontier = 0;
  bool observed = false;
  bool recording = false;
  std::atomic<bool> streams_trusted = false;  // See Engine::TrustStreams().
  int waiters = 0;  // Threads that are waiting for the whole device.

  alignas(64) std::atomic<uint64_t> timing_count = 0;
};

// Whose requests a shard serves. What a stream frees in its own shard is at
// once free for it, and for nobody else.
struct ShardKey {
  Pool pool = Pool::kCommon;
  std::optional<Stream> stream;

  bool plain() const { return *this == ShardKey(); }
  // Seldom the same for two keys.
  uint64_t hash() const {
    return (stream ? static_cast<uint64_t>(*stream) + 1 : 0) ^
           static_cast<uint64_t>(pool) * 0x9E3779B97F4A7C15;
  }
  bool operator==(const ShardKey&) const = default;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_SHARED_STATE_H_
