// Builds the Stacks of a file: each frame once, and each call once.
#ifndef BFC_DUMP_FORMATS_PARTS_STACK_TABLE_H_
#define BFC_DUMP_FORMATS_PARTS_STACK_TABLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "allocator/state/provenance.h"

namespace bfc {

// Past a limit, status() says so and new stacks come out unknown.
class StackTable {
 public:
  // Each gives an index into the frames. Python's are the user's unless the
  // path is that of an installed library.
  uint32_t PythonFrame(std::string_view file, int64_t line,
                       std::string_view function);
  uint32_t NativeFrame(Frame::Code code, std::string_view name);

  // The stack in which `caller`, a stack or 0, calls `frame`.
  uint32_t Call(uint32_t caller, uint32_t frame);

  const Stacks& stacks() const { return *stacks_; }
  // Null if there is no stack.
  std::shared_ptr<const Stacks> Share() const;
  const absl::Status& status() const { return status_; }

 private:
  uint32_t Intern(Frame frame);

  std::shared_ptr<Stacks> stacks_ = std::make_shared<Stacks>();
  absl::flat_hash_map<std::tuple<std::string, int64_t, std::string>, uint32_t>
      frames_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> calls_;
  absl::Status status_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_STACK_TABLE_H_
