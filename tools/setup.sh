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

install_compiler "$target_cpu"
conda_env bazel bazel=7.7.1 buildifier=8.5.1
conda_env libs libprotobuf=3.21.12 cli11=2.7.2 nlohmann_json=3.12.0 zlib=1.3.2 \
  indicators=2.3 dlpack=1.3
if is_cross_build; then
  CONDA_SUBDIR=linux-${target_cpu#x86_} conda_env "libs-$target_cpu" --no-deps zlib=1.3.2
fi
# Packs the wheel.
conda_env python python=3.11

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

"$here/fetch_sources"
