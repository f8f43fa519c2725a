// Usage: resident TRACE OPTIONS
// Replays a trace on host memory, writing every byte of a buffer at its birth
// and checking it at its death, and prints what the kernel counted.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <exception>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "allocator/allocator.h"
#include "allocator/options.h"
#include "allocator/stats.h"
#include "dump/formats/read.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "tests/backing/process.h"

namespace bfc {
namespace {

class CheckedBuffers {
 public:
  CheckedBuffers(Allocator& allocator, const History& history)
      : allocator_(allocator),
        history_(history),
        data_(history.buffers.size()) {}

  void Allocate(uint32_t index) {
    const Buffer& buffer = history_.buffers[index];
    if (buffer.bytes == 0) return;
    data_[index] = static_cast<uint8_t*>(
        allocator_.Allocate(buffer.bytes, buffer.alignment).value());
    std::memset(data_[index], FillOf(index), buffer.bytes);
  }

  void Free(uint32_t index) {
    uint8_t* const data = std::exchange(data_[index], nullptr);
    if (data == nullptr) return;
    if (data[0] != FillOf(index) ||
        std::memcmp(data, data + 1, history_.buffers[index].bytes - 1) != 0 ||
        !allocator_.Deallocate(data).ok()) {
      throw std::runtime_error("a buffer did not survive");
    }
  }

 private:
  static uint8_t FillOf(uint32_t index) { return 1 + index % 251; }

  Allocator& allocator_;
  const History& history_;
  std::vector<uint8_t*> data_;
};

double InMiB(int64_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

void Measure(const History& history, const Options& options) {
  const auto allocator = internal::NewAllocator(options).value();
  CheckedBuffers buffers(*allocator, history);
  const int64_t resident_before = StatusBytes("VmRSS");
  const int64_t mappings_before = MappingCount();
  int64_t resident = 0;
  int64_t mappings = 0;
  std::map<int64_t, bool> moved_in_step;
  for (const Event& event : history.events) {
    if (event.kind == Event::Kind::kFree) {
      buffers.Free(event.buffer);
      continue;
    }
    const Stats before = allocator->stats();
    buffers.Allocate(event.buffer);
    const Stats after = allocator->stats();
    const bool moved = after.pages_moved > before.pages_moved;
    moved_in_step[event.step] |= moved;
    if (moved || after.pages_committed > before.pages_committed) {
      resident = std::max(resident, StatusBytes("VmRSS") - resident_before);
      mappings = std::max(mappings, MappingCount() - mappings_before);
    }
  }
  for (uint32_t i = 0; i < history.buffers.size(); ++i) buffers.Free(i);
  allocator->Trim();

  const Stats stats = allocator->stats();
  std::printf("limit                 %.1f MiB\n", InMiB(stats.limit_bytes));
  std::printf("peak resident         %.1f MiB\n", InMiB(resident));
  std::printf("resident after trim   %.1f MiB\n",
              InMiB(StatusBytes("VmRSS") - resident_before));
  std::printf("pages moved           %lu, in %ld of %zu steps\n",
              stats.pages_moved,
              std::ranges::count_if(moved_in_step,
                                    [](auto step) { return step.second; }),
              moved_in_step.size());
  std::printf("peak mappings         %ld\n", mappings);
}

}  // namespace
}  // namespace bfc

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: resident TRACE OPTIONS");
  bfc::Options options = bfc::ParseOptions(argv[2]).value();
  options.backing = bfc::BackingKind::kHost;
  options.growth = bfc::Growth::kPaged;
  const bfc::Contents contents = bfc::ReadFile(argv[1]).value();
  if (contents.histories.empty()) throw std::runtime_error("not a trace");
  bfc::Measure(contents.histories.front(), options);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
