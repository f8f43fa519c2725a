#include "dump/view/page.h"

#include <zlib.h>

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/substitute.h"
#include "dump/view/assets.h"

namespace bfc::view {
namespace {

// Everything from the user's file is in the payload, whose base64 cannot be
// taken for markup. The policy makes the browser refuse any request.
constexpr char kSkeleton[] = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>bfc view</title>
<style>$0</style>
<script type="text/plain" id="licences">$1</script>
<script type="text/plain" id="payload">$2</script>
<script type="module">$3</script>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
)";

absl::StatusOr<std::string> Deflate(std::string_view text) {
  // Higher levels take several times as long on numbers, and gain little.
  constexpr int kLevel = 4;
  uLongf size = compressBound(text.size());
  std::string deflated(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &size,
                reinterpret_cast<const Bytef*>(text.data()), text.size(),
                kLevel) != Z_OK) {
    return absl::ResourceExhaustedError("cannot compress the page's data");
  }
  deflated.resize(size);
  return deflated;
}

}  // namespace

absl::StatusOr<std::string> RenderPage(const Subject& subject) {
  // The longest string that Chromium can hold.
  constexpr size_t kMostJsonBytes = (size_t{1} << 29) - 24;
  const std::string json = PayloadJson(subject);
  if (json.size() > kMostJsonBytes) {
    return absl::InvalidArgumentError(
        "the page would hold over 512 MiB of data, more than a browser reads");
  }
  const absl::StatusOr<std::string> deflated = Deflate(json);
  if (!deflated.ok()) return deflated.status();
  return absl::Substitute(kSkeleton, kStyle, kLicences,
                          absl::Base64Escape(*deflated), kScript);
}

}  // namespace bfc::view
