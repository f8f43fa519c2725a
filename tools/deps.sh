# shellcheck shell=bash
# Sourced by the scripts that install or use pinned tools.

export BFC_DEPS=${BFC_DEPS:-$HOME/.cache/bfc-deps}

# require PROGRAM ADVICE: stops, saying what to install, if PROGRAM is missing.
require() {
  command -v "$1" >/dev/null && return
  echo "bfc: '$1' is needed and was not found. $2" >&2
  exit 2
}

# conda_env NAME PACKAGE...: installs the packages in $BFC_DEPS/NAME, once.
conda_env() {
  local prefix=$BFC_DEPS/$1
  shift
  [ "$(cat "$prefix.installed" 2>/dev/null)" = "$*" ] && return
  require micromamba "Install it: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  echo "bfc: installing $* in $prefix" >&2
  mkdir -p "$BFC_DEPS"
  micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2
  echo "$*" >"$prefix.installed"
}
