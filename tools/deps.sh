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
  is_installed "$prefix" "$*" && return
  require micromamba "Install it: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  mkdir -p "$BFC_DEPS"
  # One at a time: CI's stages run side by side, and share packages.
  (
    flock 8
    is_installed "$prefix" "$*" && exit
    echo "bfc: installing $* in $prefix" >&2
    micromamba create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 &&
      echo "$*" >"$prefix.installed"
  ) 8>"$BFC_DEPS/conda.lock"
}

is_installed() { [ "$(cat "$1.installed" 2>/dev/null)" = "$2" ]; }
