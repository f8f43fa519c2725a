// The front end in web/, as bundle.sh bundles it at build time.
#ifndef BFC_DUMP_VIEW_ASSETS_H_
#define BFC_DUMP_VIEW_ASSETS_H_

#include <string_view>

namespace bfc::view {

extern const std::string_view kStyle;
extern const std::string_view kScript;
extern const std::string_view kLicences;  // Of the libraries in kScript.

}  // namespace bfc::view

#endif  // BFC_DUMP_VIEW_ASSETS_H_
