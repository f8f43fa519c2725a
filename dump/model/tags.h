// Short fixed words by which a reader tells what kind of failure it found, such
// as "shared_memory" or "fits=36864". dump/answer/ chooses the advice by them.
//
// They stand among Circumstances::remedies, in angle brackets, so a dump keeps
// them. Any other entry there is advice that an older release put in words.
#ifndef BFC_DUMP_MODEL_TAGS_H_
#define BFC_DUMP_MODEL_TAGS_H_

#include <optional>
#include <string_view>

#include "allocator/state/circumstances.h"

namespace bfc {

// `tags` are parted by spaces. They are stored, so never rename one.
void AddTags(std::string_view tags, Circumstances& told);
void AddTags(const Circumstances& from, Circumstances& told);

// The tag that an entry of the remedies is, without its brackets.
std::optional<std::string_view> AsTag(std::string_view remedy);

}  // namespace bfc

#endif  // BFC_DUMP_MODEL_TAGS_H_
