// Turns a file's events into a History that keeps the promises in history.h.
//
// The first failure (too many events, sums that overflow) sticks: later calls
// do nothing, and status() and Finish() report it.
#ifndef BFC_DUMP_FORMATS_PARTS_HISTORY_BUILDER_H_
#define BFC_DUMP_FORMATS_PARTS_HISTORY_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dump/formats/parts/name_table.h"
#include "dump/model/contents.h"
#include "dump/model/history.h"
#include "dump/model/pytorch_record.h"

namespace bfc {

// Streams and threads are the file's own numbers, of any size.
struct EventContext {
  std::optional<int64_t> step;  // If empty, that of the event before.
  std::optional<uint64_t> stream;
  uint64_t thread = 0;
};

struct NewBuffer {
  uint64_t bytes = 0;
  std::string_view name;
  uint64_t alignment = 0;
  std::string_view id;  // As the file spells it: for all buffers, or for none.
  uint32_t pool = 0;
  uint64_t address = 0;
  uint32_t stack = 0;
  std::optional<PyTorchRecord::Block> block;  // For all buffers, or for none.
};

class HistoryBuilder {
 public:
  HistoryBuilder() = default;
  // An empty name is an unknown one.
  HistoryBuilder(std::string_view allocator_name, Framework framework);

  // For the fields that describe the whole history, such as `allocator_name`.
  History& history() { return history_; }
  const absl::Status& status() const { return status_; }
  uint64_t allocations() const { return history_.buffers.size() - older_; }
  uint64_t live_at_start_bytes() const { return older_bytes_; }

  // Both return a handle for Free(). A buffer that was alive at the start may
  // be added at any time.
  uint32_t Allocate(const NewBuffer& buffer, const EventContext& context = {});
  uint32_t AddLiveAtStart(const NewBuffer& buffer,
                          const EventContext& context = {});
  // Requires that the buffer is not yet freed.
  void Free(uint32_t handle, const EventContext& context = {});

  // `limit_bytes` is what the job could have held, if the file says.
  void Fail(const NewBuffer& request, const EventContext& context = {},
            std::optional<uint64_t> limit_bytes = std::nullopt);

  // These three require history().pytorch. The segment's stream is ignored.
  void AddStartingSegment(PyTorchRecord::Segment segment,
                          std::optional<uint64_t> stream);
  void EmptyCache();
  // Only now are the streams done with a buffer that was freed earlier.
  void EndWait(uint32_t handle);

  // For files that pair events by a number, such as an address or an id.
  // Allocating at a live key first frees it: the file must have lost that free.
  void AllocateAt(uint64_t key, const NewBuffer& buffer,
                  const EventContext& context = {});
  // If `key` is not live, the buffer is older than the file: it becomes one of
  // `bytes` that was alive at the start, or a hidden one if no size is given.
  void FreeAt(uint64_t key, std::optional<uint64_t> bytes,
              const EventContext& context = {});
  bool IsLive(uint64_t key) const { return live_keys_.contains(key); }
  uint32_t HandleOfLive(uint64_t key) const { return live_keys_.at(key); }

  absl::StatusOr<History> Finish() &&;
  // Finishes, and adds the history unless nothing was requested in it.
  absl::Status AddTo(Contents& contents) &&;

 private:
  uint32_t Add(Event::Kind kind, const NewBuffer& buffer,
               const EventContext& context);
  void Record(Event::Kind kind, uint32_t handle, const EventContext& context);
  Buffer BufferOf(const NewBuffer& buffer);
  Event EventOf(Event::Kind kind, uint32_t handle, const EventContext& context);
  bool Overflows(uint64_t bytes, uint64_t beside);
  // Not counting those that list older buffers, which may yet be added.
  size_t newer_events() const { return history_.events.size() - older_; }
  void MoveOlderBuffersFirst();

  History history_;
  absl::Status status_;
  NameTable names_;
  absl::flat_hash_map<uint64_t, uint32_t> live_keys_;
  absl::flat_hash_map<uint64_t, uint32_t> streams_;
  absl::flat_hash_map<uint64_t, uint32_t> threads_;
  std::vector<bool> is_older_;  // By handle.
  int64_t step_ = 0;
  uint64_t older_ = 0;
  uint64_t older_bytes_ = 0;
  // Of the buffers allocated within the file.
  uint64_t live_bytes_ = 0;
  uint64_t peak_bytes_ = 0;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_HISTORY_BUILDER_H_
