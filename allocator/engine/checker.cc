#include "allocator/engine/checker.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "allocator/base/error.h"
#include "allocator/base/format.h"
#include "allocator/engine/misuse.h"
#include "allocator/platform/memcheck.h"
#include "allocator/threads/thread_state.h"

namespace bfc::internal {
namespace {

// As floats, new and freed memory are huge and negative; as pointers, invalid.
enum class Pattern : uint8_t { kGuard = 0xFB, kNew = 0xFD, kFreed = 0xFE };

void Mark(Memcheck request, Extent extent) {
  Tell(request, Raw(extent.begin), Raw(extent.size()));
}

void Fill(Extent extent, Pattern pattern) {
  Mark(Memcheck::kAllow, extent);
  std::memset(PointerTo(extent.begin), static_cast<int>(pattern),
              Raw(extent.size()));
  Mark(Memcheck::kForbid, extent);
}

std::optional<Address> FirstChange(Extent extent, Pattern pattern) {
  Mark(Memcheck::kAllow, extent);
  const std::string_view bytes(static_cast<char*>(PointerTo(extent.begin)),
                               Raw(extent.size()));
  const size_t offset = bytes.find_first_not_of(static_cast<char>(pattern));
  Mark(Memcheck::kForbid, extent);
  if (offset == std::string_view::npos) return std::nullopt;
  return extent.begin + Bytes{offset};
}

Extent GuardAfter(const Checker::Buffer& buffer) {
  return {buffer.contents().end, buffer.with_guards().end};
}

absl::Status Overrun(const Checker::Buffer& buffer, Address written,
                     std::string_view how) {
  return MakeError(Error::kOverrun,
                   Format("the buffer of %d bytes at %#x, made by \"%s\" in "
                          "step %d, was written to %s, at offset %d",
                          Raw(buffer.bytes), Raw(buffer.address),
                          absl::Utf8SafeCEscape(buffer.label.op_name.text()),
                          buffer.label.step_id, how,
                          static_cast<int64_t>(Raw(written - buffer.address))));
}

Bytes GuardBefore(const Request& request) {
  return std::max(kGranule, Bytes{request.alignment});
}

}  // namespace

Request Checker::Padded(Request request) {
  request.bytes += Raw(GuardBefore(request) + kGranule);
  request.zeroed = false;
  return request;
}

Address Checker::Admit(Address chunk, const Request& request) {
  const Buffer buffer = {chunk, chunk + GuardBefore(request),
                         Bytes{request.bytes}, ThreadState::Current().label};
  {
    const MutexLock lock(mutex_);
    buffers_.emplace(buffer.address, buffer);
    live_bytes_ += buffer.bytes;
  }
  Fill({chunk, buffer.address}, Pattern::kGuard);
  Fill(buffer.contents(), Pattern::kNew);
  Fill(GuardAfter(buffer), Pattern::kGuard);
  Tell(Memcheck::kAllocated, Raw(buffer.address), request.bytes, Raw(kGranule));
  return buffer.address;
}

absl::StatusOr<Checker::Buffer*> Checker::FindLocked(Address address) {
  const auto above = buffers_.upper_bound(address);
  if (above == buffers_.begin()) return BadPointerError(nullptr, address);
  Buffer& buffer = std::prev(above)->second;
  if (!buffer.contents().Contains(address))
    return BadPointerError(nullptr, address);
  if (buffer.freed) {
    return MakeError(
        Error::kDoubleFree,
        Format("%#x is already free; nothing was changed", Raw(address)));
  }
  if (address == buffer.address) return &buffer;
  return MakeError(
      Error::kInteriorPointer,
      Format("%#x is inside the buffer that begins at %#x; nothing was changed",
             Raw(address), Raw(buffer.address)));
}

absl::StatusOr<Checker::Buffer> Checker::Find(Address address) {
  const MutexLock lock(mutex_);
  const absl::StatusOr<Buffer*> buffer = FindLocked(address);
  if (!buffer.ok()) return buffer.status();
  return **buffer;
}

absl::Status Checker::Inspect(const Buffer& buffer) {
  if (const auto written = FirstChange(GuardAfter(buffer), Pattern::kGuard)) {
    return Overrun(buffer, *written, "past its end");
  }
  if (const auto written =
          FirstChange({buffer.chunk, buffer.address}, Pattern::kGuard)) {
    return Overrun(buffer, *written, "before its start");
  }
  return absl::OkStatus();
}

void Checker::Resize(const Buffer& buffer, Bytes bytes) {
  const MutexLock lock(mutex_);
  Buffer& resized = buffers_.at(buffer.address);
  live_bytes_ += bytes - std::exchange(resized.bytes, bytes);
  Fill({buffer.contents().end, resized.contents().end}, Pattern::kNew);
  Tell(Memcheck::kResized, Raw(buffer.address), Raw(buffer.bytes), Raw(bytes),
       Raw(kGranule));
  Fill(GuardAfter(resized), Pattern::kGuard);
}

absl::Status Checker::Retire(Address address) {
  const MutexLock lock(mutex_);
  const absl::StatusOr<Buffer*> found = FindLocked(address);
  if (!found.ok()) return found.status();
  Buffer& buffer = **found;
  absl::Status status = Inspect(buffer);
  kept_.push_back(address);
  buffer.freed = true;
  kept_bytes_ += buffer.with_guards().size();
  live_bytes_ -= buffer.bytes;
  Fill(buffer.with_guards(), Pattern::kFreed);
  Tell(Memcheck::kFreed, Raw(address), Raw(kGranule));
  return status;
}

std::optional<Address> Checker::TakeOldest(Bytes most) {
  const MutexLock lock(mutex_);
  if (kept_bytes_ <= most) return std::nullopt;
  const Buffer buffer = buffers_.at(kept_.front());
  if (const auto written = FirstChange(buffer.with_guards(), Pattern::kFreed)) {
    finding_.Update(Overrun(buffer, *written, "after its free"));
  }
  kept_.pop_front();
  buffers_.erase(buffer.address);
  kept_bytes_ -= buffer.with_guards().size();
  return buffer.chunk;
}

absl::Status Checker::TakeFinding() {
  const MutexLock lock(mutex_);
  return std::exchange(finding_, absl::OkStatus());
}

void Checker::Discount(Stats& stats) {
  const MutexLock lock(mutex_);
  stats.frees += kept_.size();
  stats.requested_bytes = Raw(live_bytes_);
}

}  // namespace bfc::internal
