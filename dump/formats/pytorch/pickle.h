// Python's pickle format, protocols 2 to 5, as data only. Whatever would make
// Python import or call something is refused.
//
// An object that the pickle mentions twice is stored once, and nothing here
// recurses, so sharing, cycles and depth cost nothing. Lists of the same
// objects share their members too, since a snapshot spells out a stack for
// every entry.
#ifndef BFC_DUMP_FORMATS_PYTORCH_PICKLE_H_
#define BFC_DUMP_FORMATS_PYTORCH_PICKLE_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "dump/formats/parts/input.h"

namespace bfc {

class Pickle {
 public:
  class Value;

  static bool Recognize(std::string_view head);
  static absl::StatusOr<Pickle> Read(Input& input);

  // Lasts until the pickle is moved or destroyed.
  Value root() const;
  uint64_t object_count() const { return objects_.size(); }

 private:
  class Machine;

  // Tuples and sets are lists, bytes are strings, and booleans are integers.
  enum class Type : uint8_t { kNone, kOther, kInteger, kString, kList, kDict };
  struct Object {
    Type type = Type::kNone;
    bool has_own_block = false;
    uint32_t length = 0;  // Of a string, or the members of a container.
    // An integer, a place in text_, or a block and a place in it, 32 bits each.
    uint64_t payload = 0;
  };
  static constexpr uint32_t kNone = 0;

  std::span<const uint32_t> MembersOf(const Object& container) const {
    return {blocks_[container.payload >> 32].data() +
                static_cast<uint32_t>(container.payload),
            container.length};
  }

  std::deque<Object> objects_ = {Object()};
  // Members, end to end. A dict alternates keys and values. The first block is
  // that of the empty containers.
  std::vector<std::vector<uint32_t>> blocks_ = {std::vector<uint32_t>()};
  std::string text_;
  uint32_t root_ = kNone;
};

// Asked for what it is not, a value gives nothing, so that a path through a
// file of the wrong shape needs one check, at its end.
class Pickle::Value {
 public:
  Value(const Pickle* pickle, uint32_t id) : pickle_(pickle), id_(id) {}

  // Equal for two mentions of one object.
  uint32_t id() const { return id_; }
  bool is_list() const { return object().type == Type::kList; }
  // Equal for lists that share their members.
  uint64_t items_id() const { return is_list() ? object().payload : 0; }

  // Integers from 2^63 to 2^64, which are addresses, come out negative.
  std::optional<int64_t> integer() const;
  std::string_view string() const;
  // Looks among a dict's first 64 keys, which bounds the cost.
  Value operator[](std::string_view key) const;
  auto items() const {
    return Members(Type::kList) |
           std::views::transform(
               [pickle = pickle_](uint32_t id) { return Value(pickle, id); });
  }

 private:
  const Object& object() const { return pickle_->objects_[id_]; }
  std::span<const uint32_t> Members(Type container) const;

  const Pickle* pickle_;
  uint32_t id_;
};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PYTORCH_PICKLE_H_
