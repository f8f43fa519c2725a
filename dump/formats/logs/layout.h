// Tools that run after a log was wrapped treat each piece as a line: they put a
// prefix before it, mix it with other ranks' pieces, or list the last first. A
// layout says how to get the pieces side by side again.
#ifndef BFC_DUMP_FORMATS_LOGS_LAYOUT_H_
#define BFC_DUMP_FORMATS_LOGS_LAYOUT_H_

#include <span>
#include <string>
#include <vector>

#include "dump/formats/logs/passage.h"
#include "dump/formats/logs/plain_lines.h"

namespace bfc::internal::logs {

struct Layout {
  // The form of the prefix on every piece, with "a" for any word or number:
  // "[a]:" for "[rank1]: ".
  std::string margin;
  bool by_process = false;
  bool reversed = false;
};

// Whether many of the lines are as wide as any.
bool LookWrapped(std::span<const Line> lines);

// The layouts that these lines may have, simplest first.
std::vector<Layout> PossibleLayouts(std::span<const Line> lines);

// Whether the margin stops where a prefix would: not in the line's own words.
bool EndsLikeAPrefix(const Passage& passage);

Passage Arrange(std::span<const Line> lines, const Layout& layout);

}  // namespace bfc::internal::logs

#endif  // BFC_DUMP_FORMATS_LOGS_LAYOUT_H_
