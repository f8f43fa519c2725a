#ifndef BFC_ALLOCATOR_ENGINE_PLACER_H_
#define BFC_ALLOCATOR_ENGINE_PLACER_H_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "allocator/base/allocation.h"
#include "allocator/base/extent.h"
#include "allocator/base/units.h"
#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/placement_rules.h"
#include "allocator/growth/grower.h"
#include "allocator/streams/pending_frees.h"

namespace bfc::internal {

// The size of the chunk for a request. `alignment` is at least kGranule.
inline Bytes ChunkSize(Bytes bytes, Bytes alignment,
                       const PlacementRules& rules) {
  return RoundUp(bytes, alignment <= rules.largest_padded_alignment ? alignment
                                                                    : kGranule);
}

// A valid request, rounded.
struct RoundedRequest {
  RoundedRequest(const Request& request, const PlacementRules& rules)
      : request(request),
        alignment(std::max(Bytes{request.alignment}, kGranule)),
        size(ChunkSize(bytes(), alignment, rules)) {}

  Bytes bytes() const { return Bytes{request.bytes}; }
  // A hole of this size holds it wherever it starts.
  Bytes safe_size() const { return size + alignment - kGranule; }

  const Request& request;
  Bytes alignment;
  Bytes size;
};

// The chunk in which an allocation would start, and all that it would cover.
struct Place {
  ChunkId chunk = kNoChunk;
  Extent extent;
};

// Finds and cuts the place for any request. Where Arena's Try methods succeed,
// it would choose the same.
//
// A search with `safe_below` passes over the free chunks whose action count has
// reached it. Guarded by its shard's lock.
class Placer {
 public:
  Placer(Arena& arena, Grower& grower, PendingFrees& pending)
      : arena_(arena), grower_(grower), pending_(pending) {}

  // Where the policy puts it.
  std::optional<Place> Usual(const RoundedRequest& rounded) const;
  // By best fit alone, in the zone of its size.
  std::optional<Place> Best(const RoundedRequest& rounded,
                            uint64_t safe_below) const;

  // The place in the zone of `usual` that lacks fewest pages. In O(holes).
  Place MostHeld(const Place& usual, const RoundedRequest& rounded,
                 uint64_t safe_below) const;
  // The last resorts, in any zone.
  std::optional<Place> InPending(const RoundedRequest& rounded) const;
  std::optional<Place> NeedingFewestPages(const RoundedRequest& rounded,
                                          Bytes page_size,
                                          uint64_t safe_below) const;
  std::optional<Place> AcrossPending(const RoundedRequest& rounded) const;

  // Makes one detached chunk of the place, and puts back what is left over.
  // Requires Arena::Reserve(), and room for two in the pending index.
  ChunkId Cut(const Place& place);
  // Call when the chunk from Cut() has been handed out.
  void RefreshAfter(ChunkId id);

  // Frees a detached chunk, and returns what it has merged into.
  ChunkId Coalesce(ChunkId id);
  // Returns whether there was anything to free.
  bool FlushCache();

 private:
  ChunkId BestFit(const RoundedRequest& rounded, Bytes size) const;

  void Detach(ChunkId id);
  void Attach(ChunkId id);

  Arena& arena_;
  Grower& grower_;
  PendingFrees& pending_;
};

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_PLACER_H_
