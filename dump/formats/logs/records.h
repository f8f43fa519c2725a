// What single lines of a log say, before they are put together.
#ifndef BFC_DUMP_FORMATS_LOGS_RECORDS_H_
#define BFC_DUMP_FORMATS_LOGS_RECORDS_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "allocator/state/figures.h"
#include "allocator/state/state.h"
#include "dump/formats/logs/clues.h"
#include "dump/formats/logs/guesses.h"

namespace bfc::internal::logs {

// Numbers the names in a log; 0 is the empty name. Spellings that differ only
// in their spaces, as wrapping leaves them, are one name.
class Names {
 public:
  uint32_t Intern(const std::string& name) {
    std::string key = name;
    std::erase(key, ' ');
    const auto [entry, is_new] = ids_.emplace(key, names_.size());
    if (is_new) names_.push_back(name);
    return entry->second;
  }
  const std::string& operator[](uint32_t id) const { return names_[id]; }

 private:
  std::vector<std::string> names_ = {""};
  absl::flat_hash_map<std::string, uint32_t> ids_ = {{"", 0}};
};

// The lines of TensorFlow's and XLA's dump, in the order they are printed.

struct Header {
  ByteRange request;
  uint32_t allocator = 0;
  uint32_t op = 0;
  Framework framework = Framework::kTensorFlow;
  bool after_dump = false;  // As in TensorFlow 1.1 and older.
};

struct DumpFor {
  uint32_t allocator = 0;
};

struct BinLine {
  uint8_t bin = 0;
  bool free_only = false;  // Early versions leave out the chunks in use.
  uint32_t free_chunks = 0;
  uint32_t used_chunks = 0;
  ByteRange allocated;
  ByteRange in_use;
  ByteRange requested;
};

struct BinFor {
  ByteRange request;
};

struct RegionLine {
  uint64_t size = 0;
};

struct ChunkLine {
  Chunk chunk;          // Its op_name is one of the log's Names.
  bool tagged = false;  // By the newest XLA, whose bins miss the central gap.
  bool central_gap = false;
};

struct SizeRow {
  uint64_t size = 0;
  uint64_t count = 0;
};

struct SumLine {
  ByteRange in_use;
};

struct Totals {
  ByteRange pool;
  ByteRange limit;
  ByteRange room;
};

// The newest XLA's form of the totals.
struct RoundedTotals {
  Totals totals;
  ByteRange request;
  ByteRange free;
};

struct StatsLine {};

struct Statistic {
  enum Kind : uint8_t {
    kLimit,
    kInUse,
    kMaxInUse,
    kNumAllocs,
    kMaxAllocSize,
    kLargestFreeBlock,
    kCount,
  };
  Kind kind = kLimit;
  ByteRange value;
};

struct Picture {
  bool full = false;  // Hardly a cell is free.
};

struct Wording;

// A failure told in one message. Programs tell of it more than once.
struct Message {
  enum class Form : uint8_t { kTensor, kXla, kOnnxRuntime, kShort };
  enum class Telling : uint8_t {
    kLogged,
    kRaised,
    kUnclear,
    kEcho,  // Counts only if nothing else tells of this failure.
  };
  Form form = Form::kTensor;
  Telling telling = Telling::kUnclear;
  bool cut = false;
  std::unique_ptr<State> state;
  const Wording* wording = nullptr;  // For kShort.
};

struct Traceback {};

// A refusal that the program carried on after.
struct Tolerated {};

// From ONNX Runtime's verbose log.
struct ArenaLine {
  enum class Kind : uint8_t { kCreated, kReserved, kGrowing, kPool };
  Kind kind = Kind::kCreated;
  uint32_t arena = 0;  // For kPool, 0: the arena that is growing.
  uint64_t bytes = 0;  // The limit, the reserve, the request or the pool.
};

// A __LOG_MEMORY__ line.
struct MemoryEvent {
  enum class Kind : uint8_t { kStep, kAllocate, kFree, kOther };
  Kind kind = Kind::kOther;
  uint32_t allocator = 0;
  uint32_t op = 0;
  int64_t step = 0;
  int64_t id = 0;
  uint64_t bytes = 0;
};

using Fact =
    std::variant<Header, DumpFor, BinLine, BinFor, RegionLine, ChunkLine,
                 SizeRow, SumLine, Totals, std::unique_ptr<RoundedTotals>,
                 StatsLine, Statistic, Picture, Message, Traceback, Tolerated,
                 ArenaLine, MemoryEvent>;

struct Record {
  Fact fact;
  uint32_t process = 0;  // Index into Log::processes.
  uint32_t thread = 0;   // 0 if the line names none.
  uint64_t digest = 0;   // Of its text.
  double clock = -1;     // Seconds since midnight, if the line has a time.

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&fact);
  }
};

struct Log {
  std::deque<Record> records;
  Names names;
  // What the lines' prefixes say besides time and place, such as "[rank1]:".
  std::vector<std::string> processes;
  Setting setting;
  BestGuess guess;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_RECORDS_H_
