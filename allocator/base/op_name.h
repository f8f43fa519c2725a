#ifndef BFC_ALLOCATOR_BASE_OP_NAME_H_
#define BFC_ALLOCATOR_BASE_OP_NAME_H_

#include <cstdint>
#include <string_view>

namespace bfc {

// A name interned for the life of the process. Making one costs a hash lookup,
// and a lock only if it is new; copying it is free. The default is the empty
// name.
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

}  // namespace bfc

#endif  // BFC_ALLOCATOR_BASE_OP_NAME_H_
