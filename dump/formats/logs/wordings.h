// Every short out-of-memory message that bfc reads, a row for each.
#ifndef BFC_DUMP_FORMATS_LOGS_WORDINGS_H_
#define BFC_DUMP_FORMATS_LOGS_WORDINGS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "allocator/state/circumstances.h"
#include "allocator/state/state.h"

namespace bfc::internal::logs {

// What a message proves.
enum class Role : uint8_t {
  kFailure,
  // A failure with nothing to add to another that the same process reports.
  kSymptom,
  // The same, but programs survive it: it counts only if the job died.
  kSuspect,
  // No failure. It explains the next one.
  kWarning,
  // It explains the next failure, and is one itself if none follows.
  kPrelude,
  // It explains the last failure, and is one itself if none came before.
  kSequel,
};

struct Wording {
  // See pattern.h. These fields are figures, and any other is only quoted:
  //   request, least_request, in_use, idle, pool, hole (the largest), page
  //   graphs (idle in private pools), private (the same, but within in_use)
  //   limit, cap, card, device_free, used (on the whole device)
  //   own (all of this process), own_outside, pid and process (another)
  //   shape and item (an array's extents and its element's bytes)
  //   function (what a compiled function needs), half_limit
  //   device, variable, platform, clue, refused, no_request
  std::string_view pattern;
  Platform platform = Platform::kUnknown;
  Framework framework = Framework::kUnknown;
  std::string_view library;
  Role role = Role::kFailure;
  // A traceback above it is not that of the call that lacked memory.
  bool told_by_bystander = false;
  // Where the figures do not say it. These may quote a <field>, or a number as
  // <field bytes>; <field ?> only requires it. {a|b} is the first whose fields
  // the message has.
  std::string_view meaning;
  std::string_view tags;  // See dump/model/tags.h.
};

std::span<const Wording> Wordings();

// XLA's list of a compiled function's largest buffers, which follows its error.
inline constexpr std::string_view kBufferTable =
    "{~BufferAssignment stats: ~~total allocation: <function> ~~Peak buffers:"
    "|~~~~Largest program allocations in}"
    "{~~~~~~Size: <buffer> {Operator: {op_type=\"<$type>\"|}"
    "op_name=\"<$op>\" {source_file=\"<$file>\" source_line=<#line>|}|}"
    "~~{Shape:|Subshape:} <$shape>]}*";

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_WORDINGS_H_
