// The most that a file may hold. Past one of these a reader refuses it at once.
// docs/formats.md lists them for users.
#ifndef BFC_DUMP_FORMATS_PARTS_LIMITS_H_
#define BFC_DUMP_FORMATS_PARTS_LIMITS_H_

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace bfc {

struct Limit {
  uint64_t most;
  std::string_view what;
  std::string_view spelled;

  absl::Status Exceeded() const {
    return absl::ResourceExhaustedError(
        absl::StrCat("over the limit on ", what, ", which is ", spelled));
  }
};

inline constexpr Limit kFileSizeLimit{16ULL << 30, "file size", "16 GiB"};
inline constexpr Limit kDecompressedLimit{16ULL << 30, "decompressed size",
                                          "16 GiB"};
// Stops a small file that inflates for minutes.
inline constexpr Limit kExpansionLimit{
    300, "decompressed size", "256 MiB plus 300 times the compressed size"};
inline constexpr uint64_t kExpansionAllowance = 256ULL << 20;
// For formats that cannot be read as a stream.
inline constexpr Limit kWholeFileLimit{
    (2ULL << 30) - 1, "the size of a protocol buffer", "2 GiB"};
inline constexpr Limit kLineLimit{64ULL << 20, "line length", "64 MiB"};
inline constexpr Limit kStringLimit{64ULL << 20, "the length of one string",
                                    "64 MiB"};
inline constexpr Limit kNestingLimit{100, "nesting", "100 levels"};
inline constexpr Limit kChunkLimit{16'000'000, "chunks in one state",
                                   "16 million"};
inline constexpr Limit kEventLimit{16'000'000, "events in one history",
                                   "16 million"};
inline constexpr Limit kProfileRecordLimit{
    32'000'000, "records in a profiler trace", "32 million"};
// These three leave room for a snapshot of kEventLimit events.
inline constexpr Limit kPickleObjectLimit{200'000'000, "objects in a pickle",
                                          "200 million"};
inline constexpr Limit kPickleMemberLimit{
    600'000'000, "members of lists and dicts in a pickle", "600 million"};
inline constexpr Limit kPickleOpcodeLimit{4'000'000'000, "opcodes in a pickle",
                                          "4 billion"};
inline constexpr Limit kTextLimit{2ULL << 30, "the text in a pickle", "2 GiB"};
inline constexpr Limit kFrameLimit{250'000, "distinct frames in stacks",
                                   "250,000"};
inline constexpr Limit kCallLimit{8'000'000, "distinct calls in stacks",
                                  "8 million"};
inline constexpr Limit kDepthLimit{2048, "frames in one stack", "2048"};
inline constexpr Limit kAllocatorLimit{4096, "allocators in one file", "4096"};
inline constexpr Limit kMessageLimit{
    16'000'000, "chunks and other records in a protocol buffer", "16 million"};
inline constexpr Limit kLogRecordLimit{16'000'000, "memory records in a log",
                                       "16 million"};
inline constexpr Limit kFailureLimit{100'000, "failures in one file",
                                     "100,000"};

}  // namespace bfc

#endif  // BFC_DUMP_FORMATS_PARTS_LIMITS_H_
