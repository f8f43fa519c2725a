#include "tests/allocator/strict_device.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "allocator/allocator.h"
#include "allocator/backing/simulated_backing.h"

namespace bfc::test {

class StrictDevice::StrictBacking final : public SimulatedBacking {
 public:
  explicit StrictBacking(StrictDevice& device) : device_(device) {}

  StreamEvents* stream_events() override { return &device_; }
  std::string TakeFault() override {
    return std::exchange(refused_, false) ? device_.fault : "";
  }

  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    if (Refuses(bytes)) return std::nullopt;
    Expect(bytes > 0 && bytes % 256 == 0, "a region of an odd size");
    const std::optional<uintptr_t> address =
        SimulatedBacking::AcquireRegion(bytes);
    device_.regions_[*address] = bytes;
    device_.held_bytes += bytes;
    return address;
  }

  void ReleaseRegion(uintptr_t address, size_t bytes) override {
    ++device_.calls;
    device_.on_loss(address, bytes);
    Expect(device_.regions_[address] == bytes, "released no such region");
    device_.regions_.erase(address);
    device_.held_bytes -= bytes;
  }

  std::optional<uintptr_t> Reserve(size_t bytes, size_t page_size) override {
    if (Refuses(0) || bytes > device_.address_space - device_.reserved_bytes) {
      return std::nullopt;
    }
    device_.page_size_ = page_size;
    const std::optional<uintptr_t> address =
        SimulatedBacking::Reserve(bytes, page_size);
    if (address) device_.reserved_bytes += bytes;
    return address;
  }

  void Unreserve(uintptr_t address, size_t bytes) override {
    const auto page = device_.pages_.lower_bound(address);
    Expect(page == device_.pages_.end() || *page >= address + bytes,
           "unreserved committed pages");
    device_.reserved_bytes -= bytes;
  }

  std::optional<uint64_t> available() override {
    if (!device_.tells_available) return std::nullopt;
    return device_.capacity - std::min(device_.capacity, device_.held_bytes);
  }

  size_t largest_block() const override { return device_.largest_block; }

  bool Commit(uintptr_t address, size_t bytes) override {
    return CommitBlocks(address, bytes, device_.page_size_);
  }

  bool CommitBlocks(uintptr_t address, size_t bytes,
                    size_t block_bytes) override {
    if (Refuses(bytes)) return false;
    Gain(address, bytes);
    for (size_t offset = 0; offset < bytes; offset += device_.page_size_) {
      if (offset % block_bytes == 0) {
        ++device_.blocks_made;
      } else {
        device_.joined_.insert(address + offset);
      }
    }
    return true;
  }

  void Release(uintptr_t address, size_t bytes) override {
    ++device_.calls;
    Lose(address, bytes);
  }

  bool Move(uintptr_t from, uintptr_t to, size_t bytes) override {
    if (Refuses(0)) return false;
    for (size_t offset = 0; offset < bytes; offset += device_.page_size_) {
      if (device_.joined_.contains(from + offset))
        device_.joined_.insert(to + offset);
    }
    Lose(from, bytes);
    Gain(to, bytes);
    return true;
  }

 private:
  void Expect(bool rule, const char* fault) {
    if (!rule) device_.faults.emplace_back(fault);
  }

  bool Refuses(size_t bytes) {
    ++device_.calls;
    const bool refuses =
        device_.refuse() || device_.held_bytes + bytes > device_.capacity;
    refused_ |= refuses;
    return refuses;
  }

  void Gain(uintptr_t address, size_t bytes) {
    Expect(bytes > 0 && (address | bytes) % device_.page_size_ == 0,
           "not whole pages");
    for (size_t offset = 0; offset < bytes; offset += device_.page_size_) {
      Expect(device_.pages_.insert(address + offset).second, "committed twice");
    }
    device_.held_bytes += bytes;
  }

  void Lose(uintptr_t address, size_t bytes) {
    device_.on_loss(address, bytes);
    Expect(!device_.joined_.contains(address) &&
               !device_.joined_.contains(address + bytes),
           "cut a block");
    for (size_t offset = 0; offset < bytes; offset += device_.page_size_) {
      device_.joined_.erase(address + offset);
      Expect(device_.pages_.erase(address + offset) == 1, "not committed");
    }
    device_.held_bytes -= bytes;
  }

  StrictDevice& device_;
  bool refused_ = false;
};

Hooks StrictDevice::AsHooks() {
  return {.backing = std::make_unique<StrictBacking>(*this)};
}

bool StrictDevice::Holds(uintptr_t address, size_t bytes) const {
  if (page_size_ == 0) {
    const auto above = regions_.upper_bound(address);
    if (above == regions_.begin()) return false;
    const auto [begin, size] = *std::prev(above);
    return address + bytes <= begin + size;
  }
  for (uintptr_t page = address / page_size_ * page_size_;
       page < address + bytes; page += page_size_) {
    if (!pages_.contains(page)) return false;
  }
  return true;
}

uint64_t StrictDevice::Enqueue(Stream stream) {
  const std::lock_guard lock(mutex_);
  return ++streams_[stream].queued;
}

void StrictDevice::Finish(Stream stream, uint64_t pieces) {
  const std::lock_guard lock(mutex_);
  Progress& progress = streams_[stream];
  FinishUpTo(stream, progress.finished +
                         std::min(pieces, progress.queued - progress.finished));
}

void StrictDevice::FinishUpTo(Stream stream, uint64_t piece) {
  Progress& progress = streams_[stream];
  progress.finished = std::max(progress.finished, piece);
  while (!progress.awaited.empty() &&
         progress.awaited.begin()->first <= piece) {
    const auto first = progress.awaited.extract(progress.awaited.begin());
    for (const auto& [other, its_piece] : first.mapped()) {
      FinishUpTo(other, its_piece);
    }
  }
}

bool StrictDevice::IsBehind(Stream stream, Stream other, uint64_t piece) {
  const std::lock_guard lock(mutex_);
  auto& awaited = streams_[stream].awaited;
  return stream == other || Finished(other, piece) ||
         (!awaited.empty() && awaited.rbegin()->second[other] >= piece);
}

void StrictDevice::Destroy(Stream stream) {
  const std::lock_guard lock(mutex_);
  streams_[stream].destroyed = true;
}

void StrictDevice::NoteNamed(Stream stream) {
  ++stream_calls;
  if (streams_[stream].destroyed) faults.emplace_back("named a dead stream");
}

std::map<Stream, uint64_t> StrictDevice::Queued() const {
  std::map<Stream, uint64_t> queued;
  for (const auto& [stream, progress] : streams_)
    queued[stream] = progress.queued;
  return queued;
}

bool StrictDevice::SynchronizeAll() {
  std::unique_lock lock(mutex_);
  ++waits;
  ++stream_calls;
  const std::map<Stream, uint64_t> queued = Queued();
  lock.unlock();
  while_waiting();
  lock.lock();
  for (const auto& [stream, piece] : queued) FinishUpTo(stream, piece);
  return true;
}

bool StrictDevice::OrderAfterAll(Stream stream) {
  const std::lock_guard lock(mutex_);
  if (!orders_streams) return false;
  NoteNamed(stream);
  const std::map<Stream, uint64_t> queued = Queued();
  streams_[stream].awaited[Enqueue(stream)] = queued;
  return true;
}

bool StrictDevice::Finished(Stream stream, uint64_t piece) {
  const std::lock_guard lock(mutex_);
  return streams_[stream].finished >= piece;
}

std::optional<StreamEvents::Event> StrictDevice::Record(Stream stream) {
  const std::lock_guard lock(mutex_);
  NoteNamed(stream);
  if (refuse()) return std::nullopt;
  const Event event{++events_recorded_};
  events_[event] = {stream, streams_[stream].queued};
  return event;
}

bool StrictDevice::IsDone(Event event) {
  const std::lock_guard lock(mutex_);
  ++stream_calls;
  const auto [stream, piece] = events_.at(event);
  return Finished(stream, piece);
}

bool StrictDevice::Wait(Event event) {
  const std::lock_guard lock(mutex_);
  ++waits;
  const auto [stream, piece] = events_.at(event);
  FinishUpTo(stream, piece);
  return true;
}

bool StrictDevice::Synchronize(Stream stream) {
  const std::lock_guard lock(mutex_);
  NoteNamed(stream);
  Finish(stream);
  return true;
}

void StrictDevice::Recycle(Event event) {
  const std::lock_guard lock(mutex_);
  if (events_.erase(event) != 1) faults.emplace_back("recycled no such event");
}

}  // namespace bfc::test
