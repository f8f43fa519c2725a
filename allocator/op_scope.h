// The operator and step that this thread's allocations are filed under, in
// every allocator.
#ifndef BFC_ALLOCATOR_OP_SCOPE_H_
#define BFC_ALLOCATOR_OP_SCOPE_H_

#include <cstdint>
#include <string_view>

namespace bfc {

// A name interned for the life of the process. Making one costs a hash lookup;
// copying it is free. The default is the empty name.
class OpName {
 public:
  OpName() = default;
  explicit OpName(std::string_view text);
  static OpName FromId(uint32_t id) {
    OpName name;
    name.id_ = id;
    return name;
  }

  uint32_t id() const { return id_; }
  // Null-terminated, and valid for good.
  std::string_view text() const;
  bool operator==(const OpName&) const = default;

 private:
  uint32_t id_ = 0;
};

struct OpLabel {
  OpName op_name;
  uint64_t step_id = 0;
};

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
