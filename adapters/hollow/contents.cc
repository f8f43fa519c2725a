// The little that is known of what the device holds.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "adapters/hollow/device.h"
#include "adapters/hollow/entry_points.h"

namespace bfc::hollow {
namespace {

constexpr size_t kMostKeptBytes = 128 << 20;

struct Piece {
  uint64_t end;
  std::string repeated;
};

struct Contents {
  std::mutex lock;
  std::map<uint64_t, Piece> pieces;
  size_t kept_bytes = 0;

  auto FirstEndingAfter(uint64_t address) {
    const auto next = pieces.upper_bound(address);
    const bool inside =
        next != pieces.begin() && std::prev(next)->second.end > address;
    return inside ? std::prev(next) : next;
  }

  void Erase(uint64_t start, uint64_t end) {
    auto piece = FirstEndingAfter(start);
    while (piece != pieces.end() && piece->first < end) {
      kept_bytes -= piece->second.repeated.size();
      piece = pieces.erase(piece);
    }
  }
};

Contents& contents() {
  static auto* const contents = new Contents;
  return *contents;
}

}  // namespace

void Remember(uint64_t address, size_t bytes, std::string repeated) {
  Contents& all = contents();
  const std::lock_guard hold(all.lock);
  all.Erase(address, address + bytes);
  if (repeated.empty() || bytes == 0) return;
  if (all.kept_bytes > kMostKeptBytes) all.Erase(0, UINT64_MAX);
  all.kept_bytes += repeated.size();
  all.pieces[address] = {address + bytes, std::move(repeated)};
}

void Forget(uint64_t address, size_t bytes) { Remember(address, bytes, ""); }

std::string Recall(uint64_t address, size_t bytes) {
  Contents& all = contents();
  const std::lock_guard hold(all.lock);
  std::string known;
  const uint64_t end = address + bytes;
  for (auto piece = all.FirstEndingAfter(address); address < end; ++piece) {
    if (piece == all.pieces.end() || piece->first > address) return "";
    const std::string& repeated = piece->second.repeated;
    const uint64_t stop = std::min(end, piece->second.end);
    while (address < stop) {
      const size_t offset = (address - piece->first) % repeated.size();
      const size_t count = std::min(repeated.size() - offset, stop - address);
      known.append(repeated, offset, count);
      address += count;
    }
  }
  return known;
}

HOLLOW_EXPORT bool hollow_recall(char* to, uint64_t address, size_t bytes) {
  return Recall(address, bytes).copy(to, bytes) == bytes;
}

}  // namespace bfc::hollow
