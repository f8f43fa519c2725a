#!/bin/bash
# bundle.sh ESBUILD WEB_FOLDER LICENCE...: prints the C++ that defines assets.h.
set -euo pipefail
esbuild=$1
web=$2
shift 2
NODE_PATH=$PWD/$(dirname "$(dirname "$1")")
export NODE_PATH

bundle() {
  "$esbuild" "$web/$1" --bundle --minify --preserve-symlinks --log-level=warning \
    --target=chrome111,firefox121,safari16.4 --tsconfig-raw='{}'
}

licences() {
  for licence in "$@"; do
    printf '%s\n\n%s\n\n' "$(basename "$(dirname "$licence")")" "$(cat "$licence")"
  done
}

# define NAME COMMAND...: a constant that holds the command's output.
define() {
  printf 'const std::string_view %s = R"bfc_asset(' "$1"
  "${@:2}"
  printf ')bfc_asset";\n'
}

echo '#include "dump/view/assets.h"'
echo 'namespace bfc::view {'
define kStyle bundle page.css
define kScript bundle main.ts
define kLicences licences "$@"
echo '}'
