#ifndef BFC_ALLOCATOR_ENGINE_GROWER_H_
#define BFC_ALLOCATOR_ENGINE_GROWER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "allocator/core/arena.h"
#include "allocator/core/chunk_table.h"
#include "allocator/core/extent.h"
#include "allocator/core/extent_set.h"
#include "allocator/engine/supply.h"
#include "allocator/options.h"

namespace bfc::internal {

// Gets memory for one arena, and gives it back; all of it when destroyed.
// Guarded by its shard's lock.
class Grower {
 public:
  // Growers, all of one kind and all locked, whose free memory may be taken.
  using Donors = std::span<Grower* const>;

  // Memory that could be given up: whole pages, or a whole region, of a free
  // chunk.
  struct Spare {
    Grower* owner = nullptr;
    ChunkId chunk = kNoChunk;
    Extent extent;
  };

  Grower(Arena& arena, Supply& supply) : arena_(arena), supply_(supply) {}
  virtual ~Grower() = default;

  // Adds a free chunk of at least `size`.
  virtual bool Extend(uint64_t size, Donors donors) = 0;
  // Puts memory behind `extent`, which is not live.
  virtual bool Back(Extent extent, Donors donors) = 0;
  virtual void Release(const Spare& spare) = 0;

  // Release spare memory until `bytes` are gone or none is left, from anywhere
  // or from one free chunk. Trim() returns how much.
  uint64_t Trim(uint64_t bytes);
  void TrimChunk(ChunkId id, uint64_t bytes);

  uint64_t SpareBytes();

  // Brings a free chunk's `unbacked` up to date.
  void Refresh(ChunkId id);
  // The longest stretch of a free chunk that has memory.
  uint64_t LargestFree() const;

  const ExtentSet& held() const { return held_; }
  uint64_t held_bytes() const { return held_bytes_; }

 protected:
  // Spare memory outside `keep`, until there are `bytes` of it.
  static std::vector<Spare> FindSpare(Donors donors, uint64_t bytes,
                                      Extent keep = {});
  static uint64_t TotalBytes(const std::vector<Spare>& spares);
  // Appends one free chunk's spare memory, and returns how much.
  virtual uint64_t AppendSpare(ChunkId id, uint64_t bytes, Extent keep,
                               std::vector<Spare>& spares) = 0;
  // No smaller chunk has anything to spare.
  virtual uint64_t SmallestSpare() const = 0;

  void NoteHeld(Extent extent);
  void NoteGone(Extent extent);

  Arena& arena_;
  Supply& supply_;

 private:
  ExtentSet held_;
  uint64_t held_bytes_ = 0;
};

// For growth=fixed and growth=regions.
std::unique_ptr<Grower> NewRegionGrower(Arena& arena, Supply& supply,
                                        const Options& options);
std::unique_ptr<Grower> NewPageGrower(Arena& arena, Supply& supply);

}  // namespace bfc::internal

#endif  // BFC_ALLOCATOR_ENGINE_GROWER_H_
