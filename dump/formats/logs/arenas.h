// Follows ONNX Runtime's arenas through a verbose log. Its error message names
// neither the arena, nor its limit, nor its size.
#ifndef BFC_DUMP_FORMATS_LOGS_ARENAS_H_
#define BFC_DUMP_FORMATS_LOGS_ARENAS_H_

#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

// Those of one process.
class Arenas {
 public:
  void Add(const ArenaLine& line);
  // Adds what is known of the arena that last tried to grow for this request.
  void Describe(const Names& names, State& failure);

 private:
  struct Arena {
    std::optional<uint64_t> limit;
    std::optional<uint64_t> pool;
    // Taken since for buffers of their own, which go without a word.
    ByteRange reserved;
    bool is_growing = false;  // Neither its new size nor a failure has come.
  };

  absl::flat_hash_map<uint32_t, Arena> arenas_;
  absl::flat_hash_map<uint64_t, uint32_t> arena_by_request_;
  uint32_t growing_ = 0;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_ARENAS_H_
