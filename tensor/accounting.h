// How much memory each operator used in each step.
#ifndef BFC_TENSOR_ACCOUNTING_H_
#define BFC_TENSOR_ACCOUNTING_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "allocator/allocation.h"
#include "allocator/allocator.h"
#include "allocator/op_scope.h"

namespace bfc {

class AllocatorMemoryUsed;  // In proto/memory_log.pb.h.
namespace internal {
class Ledger;
}

// Files an allocator's events under the AccountingScope that they belong to.
// While it exists, the allocator's threads take turns. It must outlive its
// scopes and die before the allocator; buffers and accounts may outlive it.
class Accountant : private Observer {
 public:
  explicit Accountant(Allocator& allocator);
  ~Accountant() override;
  Accountant(const Accountant&) = delete;
  Accountant& operator=(const Accountant&) = delete;

 private:
  friend class AccountingScope;

  void OnAlreadyLive(const Allocation& allocation) override;
  void OnAllocate(const Allocation& allocation, size_t alignment) override;
  void OnFree(const Allocation& allocation) override;

  Allocator& allocator_;
  std::atomic<int64_t> bytes_in_use_ = 0;
  // By address. Guarded by the allocator's lock.
  absl::flat_hash_map<uintptr_t, std::weak_ptr<internal::Ledger>> ledgers_;
};

// What one scope allocated, in chunk sizes. Keep a copy past the scope's end
// and it goes on recording the frees of those buffers. Thread-safe.
class Account {
 public:
  // `live_bytes` and `allocator_bytes_in_use` are as of the scope's end or, if
  // it is still open, as of now.
  AllocatorMemoryUsed MemoryUsed() const;

 private:
  friend class Accountant;
  friend class AccountingScope;
  explicit Account(std::shared_ptr<internal::Ledger> ledger)
      : ledger_(std::move(ledger)) {}

  std::shared_ptr<internal::Ledger> ledger_;
};

// An OpScope that also counts all that this thread takes from one allocator.
// Of nested scopes with one accountant, the innermost counts. Like any local
// variable, scopes end on their own thread and in reverse order.
class AccountingScope {
 public:
  AccountingScope(const Accountant& accountant, std::string_view op_name,
                  uint64_t step_id);
  ~AccountingScope();
  AccountingScope(const AccountingScope&) = delete;
  AccountingScope& operator=(const AccountingScope&) = delete;

  const Account& account() const { return account_; }

 private:
  friend class Accountant;

  OpScope label_;
  const Accountant& accountant_;
  Account account_;
  const AccountingScope* outer_;
};

}  // namespace bfc

#endif  // BFC_TENSOR_ACCOUNTING_H_
