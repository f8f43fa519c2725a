// One HTML page that needs nothing but a browser.
#ifndef BFC_DUMP_VIEW_PAGE_H_
#define BFC_DUMP_VIEW_PAGE_H_

#include <string>

#include "absl/status/statusor.h"
#include "dump/view/payload.h"

namespace bfc::view {

absl::StatusOr<std::string> RenderPage(const Subject& subject);

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_PAGE_H_
