#include "dump/analysis/explain_state.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "allocator/state/verdict.h"
#include "dump/analysis/advice.h"
#include "dump/analysis/blockers.h"
#include "dump/analysis/holders.h"

namespace bfc {
namespace {

void TallyChunks(const State& state, StateExplanation& explanation) {
  HolderTally holders(state.names);
  std::array<HoleBin, kBinCount> bins;
  for (const Chunk& chunk : state.chunks) {
    if (chunk.in_use) {
      holders.Add(chunk.op_name, chunk.size);
      continue;
    }
    HoleBin& bin = bins[chunk.bin()];
    bin = {chunk.bin(), bin.count + 1, bin.bytes + chunk.size};
    if (chunk.pending()) {
      ++explanation.pending_chunks;
      explanation.pending_bytes += chunk.size;
    }
  }
  explanation.holders = holders.Ranked();
  for (auto bin = bins.rbegin(); bin != bins.rend(); ++bin) {
    if (bin->count != 0) explanation.holes.push_back(*bin);
  }
}

std::optional<ByteRange> RequestedBytes(const Figures& figures) {
  if (!figures.bytes_in_use || !figures.padding_bytes) return std::nullopt;
  const ByteRange in_use = *figures.bytes_in_use;
  const ByteRange padding = *figures.padding_bytes;
  return ByteRange{in_use.low - std::min(in_use.low, padding.high),
                   in_use.high - std::min(in_use.high, padding.low)};
}

}  // namespace

StateExplanation ExplainState(const State& state) {
  StateExplanation explanation;
  const Figures& figures = explanation.figures = FiguresOf(state);
  explanation.verdict = Judge(figures);
  explanation.headline = Headline(figures);
  explanation.requested_bytes = RequestedBytes(figures);
  explanation.never_obtained_bytes = RoomOf(figures);
  TallyChunks(state, explanation);
  if (explanation.verdict == Verdict::kFragmentation) {
    explanation.blockers =
        FindBlockers(state, figures.failed_request_bytes->high);
  }
  explanation.advice = Advise(state, explanation);
  return explanation;
}

bool AssumeFailedRequest(State& state, uint64_t bytes) {
  if (state.stated.failed_request_bytes) return false;
  constexpr uint64_t kLargest = std::numeric_limits<uint64_t>::max() - 255;
  state.stated.failed_request_bytes =
      ByteRange::Exactly((std::min(bytes, kLargest) + 255) / 256 * 256);
  return true;
}

}  // namespace bfc
