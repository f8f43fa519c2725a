// What each framework, platform and version offers against each trouble.
#ifndef BFC_DUMP_ANALYSIS_REMEDIES_H_
#define BFC_DUMP_ANALYSIS_REMEDIES_H_

#include <string>

#include "allocator/state/state.h"

namespace bfc {

// Each is empty if there is none, or if it is in force already.
struct Remedies {
  std::string shrink = "Use a smaller batch or shorter inputs.";
  std::string hold_less;
  std::string raise_limit;
  std::string raise_cap = "Raise or remove the cap that the program sets.";
  std::string place_better;
  std::string use_one_region;
  std::string pad_less;
  std::string release_graphs =
      "Release the private pools that are no longer needed, or let graphs "
      "that never run together share one.";
  std::string release_own;
  std::string log_more;
  // What lists the device's processes, as in "Look with ...".
  std::string monitor;
};

Remedies RemediesFor(const State& state);

}  // namespace bfc

#endif  // BFC_DUMP_ANALYSIS_REMEDIES_H_
