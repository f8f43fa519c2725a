// The fuzz targets. Each takes any bytes, and throws if a promise is broken.
#ifndef BFC_TESTS_FUZZ_TARGETS_H_
#define BFC_TESTS_FUZZ_TARGETS_H_

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace bfc::fuzz {

enum class Outcome {
  kNotMine,  // Another target's kind of input, which is not worth keeping.
  kRefused,
  kAccepted,
};

// These read a file, then explain, convert and replay what it holds.
Outcome FuzzCsv(std::string_view bytes);
Outcome FuzzLogs(std::string_view bytes);
Outcome FuzzPickle(std::string_view bytes);
Outcome FuzzMessages(std::string_view bytes);

// An option string, a newline, and a list of operations.
Outcome FuzzAllocator(std::string_view bytes);

struct Target {
  std::string_view name;
  Outcome (*run)(std::string_view bytes);
};

inline constexpr std::array kTargets = {
    Target{"csv", FuzzCsv},
    Target{"logs", FuzzLogs},
    Target{"pickle", FuzzPickle},
    Target{"messages", FuzzMessages},
    Target{"allocator", FuzzAllocator},
};

inline void Require(bool promise, std::string_view otherwise) {
  if (!promise) throw std::logic_error(std::string(otherwise));
}

inline void RequireNoFault(std::string_view fault) {
  Require(fault.empty(), fault);
}

}  // namespace bfc::fuzz

#endif  // BFC_TESTS_FUZZ_TARGETS_H_
