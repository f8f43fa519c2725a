#ifndef BFC_TESTS_ALLOCATOR_STRICT_DEVICE_H_
#define BFC_TESTS_ALLOCATOR_STRICT_DEVICE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "allocator/allocator.h"
#include "allocator/backing/backing.h"

namespace bfc::test {

// A pretend device that notes every broken rule of Backing, refuses on demand,
// and has streams whose work finishes only when told. It outlives the backings
// that it hands out.
class StrictDevice : public StreamEvents {
 public:
  // Hooks with a backing on this device.
  Hooks AsHooks();

  // Whether every byte has memory behind it.
  bool Holds(uintptr_t address, size_t bytes) const;

  // Queues one piece of work, and returns its number within the stream.
  uint64_t Enqueue(Stream stream);
  void Finish(Stream stream, uint64_t pieces = UINT64_MAX);
  bool Finished(Stream stream, uint64_t piece);
  // Whether the next work of `stream` will run after that piece of `other`.
  bool IsBehind(Stream stream, Stream other, uint64_t piece);
  // From now on it is a fault to name the stream. Its work goes on.
  void Destroy(Stream stream);

  std::optional<Event> Record(Stream stream) override;
  bool IsDone(Event event) override;
  bool Wait(Event event) override;
  bool Synchronize(Stream stream) override;
  void Recycle(Event event) override;

  bool SynchronizeAll() override;
  bool OrderAfterAll(Stream stream) override;
  size_t live_events() const { return events_.size(); }

  // Asked before each call that may be refused.
  std::function<bool()> refuse = [] { return false; };
  // Told before memory is released or moved away.
  std::function<void(uintptr_t, size_t)> on_loss = [](uintptr_t, size_t) {};
  // Called, with no lock held, in the middle of each SynchronizeAll().
  std::function<void()> while_waiting = [] {};
  bool orders_streams = false;
  std::string fault;  // For TakeFault(), after each refusal.
  uint64_t capacity = uint64_t{1} << 40;
  uint64_t address_space = UINT64_MAX;
  bool tells_available = false;
  size_t largest_block = 0;

  std::vector<std::string> faults;
  uint64_t held_bytes = 0;
  uint64_t reserved_bytes = 0;
  int calls = 0;
  int blocks_made = 0;  // A page by itself is one too.
  int waits = 0;
  int stream_calls = 0;

 private:
  class StrictBacking;
  struct Progress {
    uint64_t queued = 0;
    uint64_t finished = 0;
    bool destroyed = false;
    // By the first piece that they hold back, the pieces of other streams.
    std::map<uint64_t, std::map<Stream, uint64_t>> awaited;
  };

  void NoteNamed(Stream stream);
  void FinishUpTo(Stream stream, uint64_t piece);
  std::map<Stream, uint64_t> Queued() const;

  std::map<uintptr_t, size_t> regions_;
  std::set<uintptr_t> pages_;
  std::set<uintptr_t>
      joined_;  // The pages that share a block with the one below.
  size_t page_size_ = 0;

  std::recursive_mutex mutex_;  // Guards the streams and events.
  std::map<Stream, Progress> streams_;
  std::map<Event, std::pair<Stream, uint64_t>> events_;
  uintptr_t events_recorded_ = 0;
};

}  // namespace bfc::test

#endif  // BFC_TESTS_ALLOCATOR_STRICT_DEVICE_H_
