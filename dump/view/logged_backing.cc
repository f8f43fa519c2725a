#include "dump/view/logged_backing.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace bfc::view {
namespace {

class LoggedBacking final : public Backing, Pager {
 public:
  LoggedBacking(std::unique_ptr<Backing> backing, PoolLog& log)
      : backing_(std::move(backing)), pager_(backing_->pager()), log_(log) {}

  uint64_t capacity() const override { return backing_->capacity(); }
  bool host_accessible() const override { return backing_->host_accessible(); }
  std::optional<uintptr_t> AcquireRegion(size_t bytes) override {
    const std::optional<uintptr_t> address = backing_->AcquireRegion(bytes);
    if (address) {
      log_.AddRegion(*address);
      log_.Hold(*address, bytes);
    }
    return address;
  }
  void ReleaseRegion(uintptr_t address, size_t bytes) override {
    backing_->ReleaseRegion(address, bytes);
    log_.Release(address, bytes);
  }
  Pager* pager() override { return pager_ != nullptr ? this : nullptr; }
  StreamEvents* stream_events() override { return backing_->stream_events(); }

 private:
  size_t granularity() const override { return pager_->granularity(); }
  size_t largest_block() const override { return pager_->largest_block(); }
  std::optional<uintptr_t> Reserve(size_t bytes, size_t page_size) override {
    const std::optional<uintptr_t> address = pager_->Reserve(bytes, page_size);
    if (address) log_.AddRegion(*address);
    return address;
  }
  void Unreserve(uintptr_t address, size_t bytes) override {
    pager_->Unreserve(address, bytes);
  }
  bool Commit(uintptr_t address, size_t bytes) override {
    if (!pager_->Commit(address, bytes)) return false;
    log_.Hold(address, bytes);
    return true;
  }
  void Release(uintptr_t address, size_t bytes) override {
    pager_->Release(address, bytes);
    log_.Release(address, bytes);
  }
  bool Move(uintptr_t from, uintptr_t to, size_t bytes) override {
    return pager_->Move(from, to, bytes) && NoteMove(from, to, bytes);
  }
  bool Carry(uintptr_t from, uintptr_t to, size_t bytes) override {
    return pager_->Carry(from, to, bytes) && NoteMove(from, to, bytes);
  }
  bool NoteMove(uintptr_t from, uintptr_t to, size_t bytes) {
    log_.Release(from, bytes);
    log_.Hold(to, bytes);
    return true;
  }

  std::unique_ptr<Backing> backing_;
  Pager* pager_;
  PoolLog& log_;
};

}  // namespace

std::unique_ptr<Backing> NewLoggedBacking(std::unique_ptr<Backing> backing,
                                          PoolLog& log) {
  return std::make_unique<LoggedBacking>(std::move(backing), log);
}

}  // namespace bfc::view
