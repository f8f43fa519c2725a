// Messages that are no failure by themselves: the warnings before one, and the
// bare errors that follow from one. They stand alone only if nothing else does.
#ifndef BFC_DUMP_FORMATS_LOGS_SECONDARY_MESSAGES_H_
#define BFC_DUMP_FORMATS_LOGS_SECONDARY_MESSAGES_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "allocator/state/state.h"
#include "dump/formats/logs/records.h"

namespace bfc::internal::logs {

class SecondaryMessages {
 public:
  // A state, and the process that it is of.
  using Told = std::pair<uint32_t, State>;

  // `record` is a Message whose role is not kFailure.
  void Add(const Record& record);

  // The warnings of a process since its last failure.
  std::vector<const Message*> TakeWarnings(uint32_t process);

  // Adds those of `warnings` that bear on `failure` to it.
  static void Explain(const std::vector<const Message*>& warnings,
                      State& failure);

  // Adds the failures that only these messages tell of.
  void AddFailures(const Log& log, bool suspects_count,
                   std::vector<Told>& failures) const;

  // A sentence for each kind of warning that no failure followed.
  std::vector<std::string> LooseWarnings() const;

 private:
  void AddSequel(std::vector<Told>& failures) const;

  // The latest of each wording.
  std::map<uint32_t, std::vector<const Message*>> warnings_;
  const Record* sequel_ = nullptr;  // The first.
  // By process, device, whether it is the host's, and whether it is a summary.
  std::map<std::tuple<uint32_t, std::string, bool, bool>, const Message*>
      symptoms_;
};

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_SECONDARY_MESSAGES_H_
