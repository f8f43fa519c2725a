#include "dump/formats/pytorch/pickle.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "dump/formats/parts/limits.h"

namespace bfc {
namespace {

// As Python's pickletools names them.
enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNoneValue = 'N',
  kBinString = 'T',
  kShortBinString = 'U',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kLong4 = 0x8b,
  kShortBinUnicode = 0x8c,
  kBinUnicode8 = 0x8d,
  kBinBytes8 = 0x8e,
  kEmptySet = 0x8f,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

// GLOBAL, REDUCE, BUILD, INST, OBJ, PERSID, BINPERSID, NEWOBJ, EXT1, EXT2,
// EXT4, NEWOBJ_EX and STACK_GLOBAL.
constexpr std::string_view kOpcodesThatRunCode =
    "cRbioPQ\x81\x82\x83\x84\x92\x93";

uint64_t LittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : std::views::reverse(bytes)) {
    value = value << 8 | byte;
  }
  return value;
}

}  // namespace

// The first failure sticks, and ends the run after the current opcode.
class Pickle::Machine {
 public:
  explicit Machine(Input& input) : input_(input) {}

  absl::StatusOr<Pickle> Run() && {
    while (status_.ok()) {
      const uint8_t opcode = TakeUnsigned(1);
      if (opcode == kStop) break;
      Execute(opcode);
      if (stack_.size() > kPickleObjectLimit.most) {
        status_.Update(kPickleObjectLimit.Exceeded());
      }
      if (++opcodes_ > kPickleOpcodeLimit.most) {
        status_.Update(kPickleOpcodeLimit.Exceeded());
      }
    }
    pickle_.root_ = Top();
    if (!status_.ok()) return status_;
    return std::move(pickle_);
  }

 private:
  using Members = absl::Span<const uint32_t>;

  void Execute(uint8_t opcode) {
    switch (opcode) {
        // clang-format off
      case kProto: Take(1); return;
      case kFrame: Take(8); return;
      case kMark: return Mark();
      case kPop: return stack_.resize(Last(1));
      case kPopMark: return stack_.resize(SinceMark());

      case kNoneValue: return stack_.push_back(kNone);
      case kNewTrue:
      case kNewFalse: return PushInteger(opcode == kNewTrue);
      case kBinInt1: return PushInteger(TakeUnsigned(1));
      case kBinInt2: return PushInteger(TakeUnsigned(2));
      case kBinInt: return PushSigned(Take(4));
      case kLong1: return PushSigned(TakeCounted(1));
      case kLong4: return PushSigned(TakeCounted(4));
      case kBinFloat: Take(8); return Push({.type = Type::kOther});

      case kShortBinUnicode:
      case kShortBinString:
      case kShortBinBytes: return PushString(TakeCounted(1));
      case kBinUnicode:
      case kBinString:
      case kBinBytes: return PushString(TakeCounted(4));
      case kBinUnicode8:
      case kBinBytes8:
      case kByteArray8: return PushString(TakeCounted(8));

      case kEmptyDict: return Collect(Type::kDict, Last(0));
      case kEmptyList:
      case kEmptyTuple:
      case kEmptySet: return Collect(Type::kList, Last(0));
      case kTuple1:
      case kTuple2:
      case kTuple3: return Collect(Type::kList, Last(opcode - kTuple1 + 1));
      case kTuple:
      case kFrozenSet: return Collect(Type::kList, SinceMark());
      case kAppend: return Extend(Type::kList, Last(1));
      case kAppends:
      case kAddItems: return Extend(Type::kList, SinceMark());
      case kSetItem: return Extend(Type::kDict, Last(2));
      case kSetItems: return Extend(Type::kDict, SinceMark());

      case kMemoize: return Remember(memo_.size());
      case kBinPut: return Remember(TakeUnsigned(1));
      case kLongBinPut: return Remember(TakeUnsigned(4));
      case kBinGet: return Recall(TakeUnsigned(1));
      case kLongBinGet: return Recall(TakeUnsigned(4));
      default: return Refuse(opcode);
        // clang-format on
    }
  }

  void Refuse(uint8_t opcode) {
    if (kOpcodesThatRunCode.find(opcode) == std::string_view::npos) {
      return Fail(absl::StrFormat("unknown opcode %#x", opcode));
    }
    status_.Update(absl::InvalidArgumentError(absl::StrFormat(
        "refused: at byte %d this pickle would import or call Python code. A "
        "PyTorch memory snapshot holds only plain data, and bfc runs nothing",
        offset_ - 1)));
  }

  void Fail(std::string_view what) {
    status_.Update(absl::InvalidArgumentError(absl::StrFormat(
        "the pickle is cut or damaged at byte %d: %s", offset_, what)));
  }

  // Most operands are a few bytes, so they come from a window on the input.
  std::string_view Take(size_t count) {
    if (count > window_.size()) [[unlikely]]
      return TakeAcrossWindows(count);
    const std::string_view bytes = window_.substr(0, count);
    window_.remove_prefix(count);
    offset_ += count;
    return bytes;
  }

  [[gnu::noinline]] std::string_view TakeAcrossWindows(size_t count) {
    joined_ = window_;
    joined_ += input_.Take(count - window_.size());
    window_ = input_.TakeSome();
    offset_ += joined_.size();
    if (joined_.size() != count) Fail("the file ends early");
    return joined_;
  }

  uint64_t TakeUnsigned(size_t width) { return LittleEndian(Take(width)); }

  std::string_view TakeCounted(size_t width) {
    const uint64_t count = TakeUnsigned(width);
    if (count <= kStringLimit.most) return Take(count);
    status_.Update(kStringLimit.Exceeded());
    return {};
  }

  void Push(Object object) {
    if (objects_ == kPickleObjectLimit.most) {
      return status_.Update(kPickleObjectLimit.Exceeded());
    }
    stack_.push_back(objects_++);
    pickle_.objects_.push_back(object);
  }

  void PushInteger(uint64_t bits) {
    Push({.type = Type::kInteger, .payload = bits});
  }

  // Two's complement, of any width.
  void PushSigned(std::string_view bytes) {
    if (bytes.size() == 9 && bytes.back() == 0) bytes.remove_suffix(1);
    if (bytes.size() > 8) return Push({.type = Type::kOther});
    const bool negative = !bytes.empty() && (bytes.back() & 0x80) != 0;
    const uint64_t sign =
        negative && bytes.size() < 8 ? ~uint64_t{0} << (8 * bytes.size()) : 0;
    PushInteger(LittleEndian(bytes) | sign);
  }

  void PushString(std::string_view bytes) {
    if (pickle_.text_.size() + bytes.size() > kTextLimit.most) {
      return status_.Update(kTextLimit.Exceeded());
    }
    Push({.type = Type::kString,
          .length = static_cast<uint32_t>(bytes.size()),
          .payload = pickle_.text_.size()});
    pickle_.text_.append(bytes);
  }

  void Mark() {
    if (marks_.size() == kNestingLimit.most) {
      status_.Update(kNestingLimit.Exceeded());
    }
    marks_.push_back(stack_.size());
  }

  // These two give the place on the stack where an opcode's operands begin.
  size_t Last(size_t count) {
    const size_t floor = marks_.empty() ? 0 : marks_.back();
    if (stack_.size() >= floor + count) return stack_.size() - count;
    Fail("an operand is missing");
    return stack_.size();
  }
  size_t SinceMark() {
    if (marks_.empty()) {
      Fail("a mark is missing");
      return stack_.size();
    }
    const size_t mark = marks_.back();
    marks_.pop_back();
    return mark;
  }

  uint32_t Top() { return Last(1) < stack_.size() ? stack_.back() : kNone; }

  void Collect(Type type, size_t first) {
    Object container = {.type = type};
    MoveInto(container, first);
    Push(container);
  }

  void Extend(Type type, size_t first) {
    Object& target = pickle_.objects_[first ? stack_[first - 1] : kNone];
    if (target.type != type ||
        (type == Type::kDict && (stack_.size() - first) % 2 != 0)) {
      return Fail("items do not match their container");
    }
    MoveInto(target, first);
  }

  // Most containers get all their members at once. One that gets more later
  // moves to a block of its own.
  void MoveInto(Object& container, size_t first) {
    const Members more = Members(stack_).subspan(first);
    if (more.empty()) return;
    if (container.length == 0) {
      container.payload =
          container.type == Type::kList ? StoreShared(more) : Store(more);
    } else {
      auto& blocks = pickle_.blocks_;
      if (!std::exchange(container.has_own_block, true)) {
        const std::span<const uint32_t> so_far = pickle_.MembersOf(container);
        container.payload = blocks.size() << 32;
        blocks.emplace_back();
        Append(blocks.back(), {so_far.data(), so_far.size()});
      }
      Append(blocks[container.payload >> 32], more);
    }
    container.length += more.size();
    stack_.resize(first);
  }

  uint64_t StoreShared(Members members) {
    if (const auto same = lists_.find(members); same != lists_.end()) {
      return same->second;
    }
    const uint64_t place = Store(members);
    const Members block = pickle_.blocks_[open_block_];
    lists_.emplace(block.last(members.size()), place);
    return place;
  }

  // Never outgrows a block's capacity, because lists_ points into it.
  uint64_t Store(Members members) {
    constexpr size_t kBlockMembers = 1 << 16;
    auto& blocks = pickle_.blocks_;
    if (blocks[open_block_].size() + members.size() >
        blocks[open_block_].capacity()) {
      open_block_ = blocks.size();
      blocks.emplace_back().reserve(std::max(kBlockMembers, members.size()));
    }
    const uint64_t place = open_block_ << 32 | blocks[open_block_].size();
    Append(blocks[open_block_], members);
    return place;
  }

  void Append(std::vector<uint32_t>& block, Members members) {
    block.insert(block.end(), members.begin(), members.end());
    members_ += members.size();
    if (members_ > kPickleMemberLimit.most) {
      status_.Update(kPickleMemberLimit.Exceeded());
    }
  }

  // Picklers number the memo densely, so it never outgrows the objects.
  void Remember(uint64_t index) {
    if (index > objects_) return Fail("the memo is out of order");
    while (index >= memo_.size()) memo_.push_back(kNone);
    memo_[index] = Top();
  }

  void Recall(uint64_t index) {
    if (index >= memo_.size()) return Fail("it refers to an unknown object");
    stack_.push_back(memo_[index]);
  }

  Input& input_;
  std::string_view window_;
  std::string joined_;
  Pickle pickle_;
  absl::Status status_;
  uint64_t offset_ = 0;
  uint64_t opcodes_ = 0;
  uint32_t objects_ = 1;  // A deque is slow to count.
  uint64_t members_ = 0;
  uint64_t open_block_ = 0;
  absl::flat_hash_map<Members, uint64_t> lists_;
  std::vector<uint32_t> stack_;
  std::vector<size_t> marks_;
  std::vector<uint32_t> memo_;
};

bool Pickle::Recognize(std::string_view head) {
  return head.size() >= 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

absl::StatusOr<Pickle> Pickle::Read(Input& input) {
  return Machine(input).Run();
}

Pickle::Value Pickle::root() const { return {this, root_}; }

std::optional<int64_t> Pickle::Value::integer() const {
  if (object().type != Type::kInteger) return std::nullopt;
  return object().payload;
}

std::string_view Pickle::Value::string() const {
  const Object& self = object();
  if (self.type != Type::kString) return {};
  return {pickle_->text_.data() + self.payload, self.length};
}

Pickle::Value Pickle::Value::operator[](std::string_view key) const {
  constexpr size_t kMostKeys = 64;
  const std::span<const uint32_t> members = Members(Type::kDict);
  for (size_t i = 0; i < std::min(members.size(), 2 * kMostKeys); i += 2) {
    if (Value(pickle_, members[i]).string() == key) {
      return {pickle_, members[i + 1]};
    }
  }
  return {pickle_, kNone};
}

std::span<const uint32_t> Pickle::Value::Members(Type container) const {
  if (object().type != container) return {};
  return pickle_->MembersOf(object());
}

}  // namespace bfc
