#!/bin/bash
# Installs the compiler, Bazel, protoc and the pinned libraries under $BFC_DEPS. Needs no root.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
source "$here/deps.sh"
source "$here/compiler.sh"

require flock "Install util-linux."
mkdir -p "$BFC_DEPS"
exec 9>"$BFC_DEPS/setup.lock"
flock 9

install_compiler "$(uname -m)"
conda_env bazel bazel=7.7.1 buildifier=8.5.1
conda_env libs libprotobuf=3.21.12 cli11=2.7.2 nlohmann_json=3.12.0 zlib=1.3.2 \
  indicators=2.3 dlpack=1.3

# The bundler and the libraries of the page that `bfc view` writes.
conda_env web nodejs=26.10.0 esbuild=0.28.0
if ! cmp -s "$here/../package-lock.json" "$BFC_DEPS/npm.installed"; then
  echo "bfc: installing the page's libraries in $BFC_DEPS/npm" >&2
  mkdir -p "$BFC_DEPS/npm"
  cp "$here"/../package{,-lock}.json "$BFC_DEPS/npm"
  PATH=$BFC_DEPS/web/bin:$PATH npm ci --prefix "$BFC_DEPS/npm" --omit=dev --ignore-scripts \
    --no-audit --no-fund --no-update-notifier --loglevel=error >&2
  cp "$here/../package-lock.json" "$BFC_DEPS/npm.installed"
fi

missing=$(while read -r package pin; do
  [ "$(cat "$BFC_DEPS/src/$package.installed" 2>/dev/null)" = "$pin" ] || echo "$package $pin"
done <"$here/sources.txt")
[ -n "$missing" ] || exit 0
require apt-get "The pinned sources come from Debian; elsewhere see docs/install.md."
require patch "Install it (Debian: apt-get install patch)."
require xz "Install it (Debian: apt-get install xz-utils)."
echo "bfc: fetching library sources into $BFC_DEPS/src"

# A private apt state, pointed at the mirror that this machine already uses.
apt=$BFC_DEPS/apt
mkdir -p "$apt"/{lists/partial,cache/archives/partial,parts,downloads}
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep '/debian/$' | sed -n 1p) || {
  echo "bfc: apt has no Debian mirror configured; see docs/install.md."
  exit 2
}
for list in deb-src/bookworm deb-src/trixie deb/trixie; do
  echo "${list%/*} [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror ${list#*/} main"
done >"$apt/parts/sources.list"
private_apt() {
  apt-get -qq -o Dir::Etc::SourceParts="$apt/parts" -o Dir::Etc::SourceList=/dev/null \
    -o Dir::State::Lists="$apt/lists" -o Dir::Cache="$apt/cache" \
    -o APT::Sandbox::User="$(id -un)" "$@" </dev/null
}
private_apt update

cd "$apt/downloads"
while read -r package suite archive sha256; do
  folder=$BFC_DEPS/src/$package
  rm -rf "$folder" "$folder.installed"
  mkdir -p "$folder"
  case $archive in
    # A library that is all headers.
    *.deb) fetch=(download) unpack=(dpkg-deb -x "$archive" "$folder") ;;
    *)
      fetch=(source --download-only --tar-only)
      unpack=(tar xf "$archive" -C "$folder" --strip-components=1 --no-same-owner)
      ;;
  esac
  [ -f "$archive" ] || private_apt "${fetch[@]}" "$package/$suite" >/dev/null
  echo "$sha256  $archive" | sha256sum --check --quiet
  "${unpack[@]}"
  case $package in
    abseil)
      # Debian's fix for an overflow in the sizing of abseil's hash tables.
      private_apt source --download-only --diff-only abseil/trixie >/dev/null
      patches=(abseil_20240722.0-*.debian.tar.xz)
      tar xOf "${patches[-1]}" debian/patches/CVE-2025-0838.patch | patch -s -p1 -d "$folder"
      ;;
    # Upstream's nested BUILD files would hide sources from the globs in third_party/.
    protobuf) find "$folder/src" -name 'BUILD*' -delete ;;
    re2) find "$folder" -name 'BUILD*' -delete ;;
  esac
  echo "$suite $archive $sha256" >"$folder.installed"
done <<<"$missing"
