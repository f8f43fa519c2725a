// Short ways for tests to read a file and to look at what came out.
#ifndef BFC_TESTS_FORMATS_READING_H_
#define BFC_TESTS_FORMATS_READING_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "dump/model/contents.h"

namespace bfc {

inline constexpr std::string_view kSamples = "tests/data/formats/";

// A file's bytes after decompression, and a sample's.
std::string BytesOf(const std::string& path);
std::string Sample(std::string_view name);
std::string ScratchPath(std::string_view name);

// Throws if the reader refuses, which fails the test with its message.
Contents MustRead(std::string bytes);
// The reader's error for a file named "in", or "accepted".
std::string Refusal(std::string bytes);

// Every event, with its buffer counted from 0: "b0:64 a1:32 f0".
std::string Events(const History& history);

// Of the buffers allocated within the file.
struct Totals {
  uint64_t allocations = 0;
  uint64_t frees = 0;
  uint64_t peak = 0;

  bool operator==(const Totals&) const = default;
};
// Throws if the history breaks a promise of history.h.
Totals TotalsOf(const History& history);

}  // namespace bfc

#endif  // BFC_TESTS_FORMATS_READING_H_
