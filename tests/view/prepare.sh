# shellcheck shell=bash
# Sourced at the repository's root. Installs what driving the page needs, and
# exports BFC (the command, built unless already named) and CHROMIUM.
source tools/deps.sh
tools/setup.sh
export PATH=$BFC_DEPS/web/bin:$PATH

if ! cmp -s package-lock.json node_modules/.installed; then
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
  cp package-lock.json node_modules/.installed
fi

CHROMIUM=${CHROMIUM:-chromium}
if ! command -v "$CHROMIUM" >/dev/null && [ "$(id -u)" = 0 ]; then
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
    chromium fonts-dejavu-core >/dev/null
fi
require "$CHROMIUM" "Install it (Debian: apt-get install chromium), or set CHROMIUM."
CHROMIUM=$(command -v "$CHROMIUM")

if [ -z "${BFC:-}" ]; then
  ./bazelw build //:bfc
  BFC=$PWD/$(./bazelw cquery --output=files //:bfc)
fi
export BFC CHROMIUM
