// What happens to a log between the logger and the file that we are given.
#ifndef BFC_TESTS_LOGS_SAVINGS_H_
#define BFC_TESTS_LOGS_SAVINGS_H_

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/logs/dialects.h"

namespace bfc::testing {

struct Saving {
  enum class Logger : uint8_t { kNone, kPath, kDated, kWindows, kGlog, kEpoch };
  enum class Launcher : uint8_t {
    kNone,
    kColab,
    kKaggle,
    kNumbered,
    kCompose,  // From here on, the prefix names a rank.
    kKubernetes,
    kSlurm,
    kMpirun,
    kTorchrun,
    kUnheardOf,
  };
  enum class Wrap : uint8_t { kNone, kAnywhere, kTrimmed, kBetweenWords };
  enum class File : uint8_t {
    kPlain,
    kCrlf,
    kUtf16,
    kMarkdown,
    kNotebook,
    kJsonLines,
  };

  static Saving Random(std::mt19937_64& random);
  bool NamesRanks() const { return launcher >= Launcher::kCompose; }
  bool NamesThreads() const { return logger >= Logger::kGlog; }
  std::string Describe() const;

  Logger logger = Logger::kDated;
  Launcher launcher = Launcher::kNone;
  Wrap wrap = Wrap::kNone;
  size_t width = 80;
  bool wrapped_first = false;  // Before the launcher adds its prefix.
  bool coloured = false;
  bool progress_bars = false;
  bool newest_first = false;
  File file = File::kPlain;
};

// Mixes the entries of several writers: ranks if the launcher names them, else
// threads. The writers start in order.
std::string Save(const std::vector<std::vector<Entry>>& writers,
                 const Saving& saving, std::mt19937_64& random);

}  // namespace bfc::testing

#endif  // BFC_TESTS_LOGS_SAVINGS_H_
