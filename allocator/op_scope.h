// The operator and step that this thread's allocations are filed under, in
// every allocator.
#ifndef BFC_ALLOCATOR_OP_SCOPE_H_
#define BFC_ALLOCATOR_OP_SCOPE_H_

#include <cstdint>
#include <string_view>

#include "allocator/base/op_name.h"  // IWYU pragma: export

namespace bfc {

OpLabel CurrentOpLabel();
void SetOpLabel(OpLabel label);

// Sets this thread's label, and restores the previous one when destroyed.
class OpScope {
 public:
  OpScope(std::string_view op_name, uint64_t step_id)
      : outer_(CurrentOpLabel()) {
    SetOpLabel({OpName(op_name), step_id});
  }
  ~OpScope() { SetOpLabel(outer_); }
  OpScope(const OpScope&) = delete;
  OpScope& operator=(const OpScope&) = delete;

 private:
  OpLabel outer_;
};

}  // namespace bfc

#endif  // BFC_ALLOCATOR_OP_SCOPE_H_
