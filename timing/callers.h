// The ways of calling an allocator. Each is small enough to stay in registers
// while a script plays.
#ifndef BFC_TIMING_CALLERS_H_
#define BFC_TIMING_CALLERS_H_

#include <array>
#include <cstdint>
#include <variant>

#include "bfc/bfc.h"
#include "timing/library.h"
#include "timing/script.h"

namespace bfc::internal {

class PlainCaller {
 public:
  explicit PlainCaller(const Instance& instance)
      : allocate_(instance.library().allocate),
        deallocate_(instance.library().deallocate),
        handle_(instance.handle()) {}

  void* Allocate(const Step& step) const {
    return allocate_(handle_, step.bytes, step.alignment());
  }
  int Deallocate(uint32_t /*slot*/, void* pointer) const {
    return deallocate_(handle_, pointer);
  }

 protected:
  decltype(&bfc_allocate) allocate_;
  decltype(&bfc_deallocate) deallocate_;
  bfc_allocator* handle_;
};

// Allocates on one stream, where bfc_deallocate frees too. The stream's handle
// is invented, so the driver must be a stand-in.
class StreamCaller : public PlainCaller {
 public:
  explicit StreamCaller(const Instance& instance)
      : PlainCaller(instance),
        on_stream_(instance.library().allocate_on_stream) {}

  void* Allocate(const Step& step) const {
    return on_stream_(handle_, step.bytes, step.alignment(),
                      reinterpret_cast<void*>(16));
  }

 private:
  decltype(&bfc_allocate_on_stream) on_stream_;
};

// Sets the next of a round of names before each allocation.
class NamingCaller : public PlainCaller {
 public:
  using Names = std::array<const char*, 256>;

  NamingCaller(const Instance& instance, const Names& names)
      : PlainCaller(instance),
        set_scope_(instance.library().set_scope),
        names_(&names) {}

  void* Allocate(const Step& step) {
    set_scope_((*names_)[next_++], 0);
    return PlainCaller::Allocate(step);
  }

 private:
  decltype(&bfc_set_scope) set_scope_;
  const Names* names_;
  uint8_t next_ = 0;
};

// Even slots belong to one allocator, and odd slots to another of its library.
class TwoAllocatorsCaller : PlainCaller {
 public:
  TwoAllocatorsCaller(const Instance& even, const Instance& odd)
      : PlainCaller(even), odd_(odd.handle()) {}

  void* Allocate(const Step& step) const {
    return allocate_(OwnerOf(step.slot), step.bytes, step.alignment());
  }
  int Deallocate(uint32_t slot, void* pointer) const {
    return deallocate_(OwnerOf(slot), pointer);
  }

 private:
  bfc_allocator* OwnerOf(uint32_t slot) const {
    return slot % 2 == 0 ? handle_ : odd_;
  }

  bfc_allocator* odd_;
};

using Caller =
    std::variant<PlainCaller, StreamCaller, NamingCaller, TwoAllocatorsCaller>;

}  // namespace bfc::internal

#endif  // BFC_TIMING_CALLERS_H_
