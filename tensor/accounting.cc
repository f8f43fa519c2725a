#include "tensor/accounting.h"

#include <algorithm>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "allocator/platform/fork_guard.h"
#include "proto/memory_log.pb.h"
#include "tensor/description.h"

namespace bfc {
namespace {

thread_local const AccountingScope* innermost_scope = nullptr;

}  // namespace

class internal::Ledger {
 public:
  Ledger(const std::string& allocator_name,
         const std::atomic<int64_t>& allocator_bytes_in_use)
      : allocator_bytes_in_use_(&allocator_bytes_in_use) {
    used_.set_allocator_name(allocator_name);
  }

  // Negative for a free.
  void Record(int64_t bytes) {
    const ProcessLock lock;
    AllocationRecord* record = used_.add_allocation_records();
    record->set_alloc_micros(absl::ToUnixMicros(absl::Now()));
    record->set_alloc_bytes(bytes);
    if (!is_open()) return;
    used_.set_total_bytes(used_.total_bytes() + std::max<int64_t>(bytes, 0));
    used_.set_live_bytes(used_.live_bytes() + bytes);
    used_.set_peak_bytes(std::max(used_.peak_bytes(), used_.live_bytes()));
  }

  void Close() {
    const ProcessLock lock;
    used_.set_allocator_bytes_in_use(*allocator_bytes_in_use_);
    allocator_bytes_in_use_ = nullptr;
  }

  AllocatorMemoryUsed Read() {
    const ProcessLock lock;
    if (is_open()) used_.set_allocator_bytes_in_use(*allocator_bytes_in_use_);
    return used_;
  }

 private:
  bool is_open() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(process_mutex) {
    return allocator_bytes_in_use_ != nullptr;
  }

  // A mutex of its own could be inherited locked by the child of a fork.
  const std::atomic<int64_t>* allocator_bytes_in_use_
      ABSL_GUARDED_BY(process_mutex);
  AllocatorMemoryUsed used_ ABSL_GUARDED_BY(process_mutex);
};

Accountant::Accountant(Allocator& allocator) : allocator_(allocator) {
  allocator_.AddObserver(this);
}

Accountant::~Accountant() { allocator_.RemoveObserver(this); }

void Accountant::OnAlreadyLive(const Allocation& allocation) {
  bytes_in_use_ += allocation.allocated_bytes;
}

void Accountant::OnAllocate(const Allocation& allocation,
                            size_t /*alignment*/) {
  bytes_in_use_ += allocation.allocated_bytes;
  const AccountingScope* scope = innermost_scope;
  while (scope != nullptr && &scope->accountant_ != this) scope = scope->outer_;
  if (scope == nullptr) return;
  scope->account_.ledger_->Record(allocation.allocated_bytes);
  ledgers_[allocation.address] = scope->account_.ledger_;
}

void Accountant::OnFree(const Allocation& allocation) {
  bytes_in_use_ -= allocation.allocated_bytes;
  const auto entry = ledgers_.extract(allocation.address);
  if (entry.empty()) return;
  if (const auto ledger = entry.mapped().lock()) {
    ledger->Record(-static_cast<int64_t>(allocation.allocated_bytes));
  }
}

AllocatorMemoryUsed Account::MemoryUsed() const { return ledger_->Read(); }

AccountingScope::AccountingScope(const Accountant& accountant,
                                 std::string_view op_name, uint64_t step_id)
    : label_(op_name, step_id),
      accountant_(accountant),
      account_(std::make_shared<internal::Ledger>(
          internal::NameInMessages(accountant.allocator_),
          accountant.bytes_in_use_)),
      outer_(std::exchange(innermost_scope, this)) {}

AccountingScope::~AccountingScope() {
  innermost_scope = outer_;
  account_.ledger_->Close();
}

}  // namespace bfc
