#include "dump/analysis/picture.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "allocator/state/state.h"
#include "dump/analysis/blockers.h"

namespace bfc {
namespace {

struct Cell {
  uint64_t tensors = 0;
  uint64_t padding = 0;
  uint64_t free = 0;
  uint64_t pending = 0;
  bool starts_region = false;
  bool marked = false;

  char Symbol() const {
    const uint64_t in_use = tensors + padding;
    if (pending > in_use + free) return Picture::kPending;
    if (in_use == 0) return Picture::kFree;
    if (free + pending > in_use / 9) return Picture::kMixed;
    return padding > tensors ? Picture::kPadding : Picture::kTensors;
  }
};

// Pours bytes into cells, from the first on.
class Canvas {
 public:
  Canvas(uint64_t bytes, uint64_t cell_bytes)
      : cell_bytes_(cell_bytes), cells_((bytes - 1) / cell_bytes + 1) {}

  void Pour(uint64_t Cell::* kind, uint64_t bytes, bool marked) {
    while (bytes != 0) {
      Cell& cell = cells_[position_ / cell_bytes_];
      const uint64_t part =
          std::min(bytes, cell_bytes_ - position_ % cell_bytes_);
      cell.*kind += part;
      cell.marked |= marked;
      position_ += part;
      bytes -= part;
    }
  }

  // At the nearest edge between two cells.
  void StartRegion() {
    const size_t index = (position_ + cell_bytes_ / 2) / cell_bytes_;
    if (index != 0 && index < cells_.size()) cells_[index].starts_region = true;
  }

  const std::vector<Cell>& cells() const { return cells_; }

 private:
  uint64_t cell_bytes_;
  uint64_t position_ = 0;
  std::vector<Cell> cells_;
};

}  // namespace

Picture DrawPool(const State& state, const std::optional<Blockers>& blockers,
                 size_t most_cells) {
  uint64_t bytes = 0;
  for (const Chunk& chunk : state.chunks) bytes += chunk.size;
  if (bytes == 0) return {};
  const size_t regions = std::max<size_t>(state.regions.size(), 1);
  const bool draws_regions = regions <= most_cells / 8;
  if (draws_regions) most_cells -= regions - 1;

  Picture picture = {.cell_bytes = (bytes - 1) / most_cells + 1};
  Canvas canvas(bytes, picture.cell_bytes);
  auto region = state.regions.begin();
  for (size_t i = 0; i < state.chunks.size(); ++i) {
    const Chunk& chunk = state.chunks[i];
    for (; region != state.regions.end() && region->address <= chunk.address;
         ++region) {
      if (draws_regions) canvas.StartRegion();
    }
    const bool marked = blockers && i >= blockers->begin && i < blockers->end;
    if (!chunk.in_use) {
      canvas.Pour(chunk.pending() ? &Cell::pending : &Cell::free, chunk.size,
                  marked);
      continue;
    }
    const uint64_t tensor = chunk.requested_size == 0
                                ? chunk.size
                                : std::min(chunk.size, chunk.requested_size);
    canvas.Pour(&Cell::tensors, tensor, marked);
    canvas.Pour(&Cell::padding, chunk.size - tensor, marked);
  }

  for (const Cell& cell : canvas.cells()) {
    if (cell.starts_region) {
      picture.cells += Picture::kNewRegion;
      picture.marks += ' ';
    }
    picture.cells += cell.Symbol();
    picture.marks += cell.marked ? '^' : ' ';
  }
  return picture;
}

}  // namespace bfc
