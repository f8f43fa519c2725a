# shellcheck shell=bash
# Sourced by the scripts that install or use pinned tools.

export BFC_DEPS=${BFC_DEPS:-$HOME/.cache/bfc-deps}

stop() {
  echo "bfc: $*" >&2
  exit 2
}

# require PROGRAM ADVICE: stops, saying what to install, if PROGRAM is missing.
require() { command -v "$1" >/dev/null || stop "'$1' is needed and was not found. $2"; }

# conda_env NAME PACKAGE...: installs the packages in $BFC_DEPS/NAME, once.
conda_env() {
  local prefix=$BFC_DEPS/$1 conda
  shift
  is_installed "$prefix" "$*" && return
  # Where they are only functions of the user's shell, the variables name their programs.
  conda=$(type -P micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}" | sed -n 1p) || true
  [ -n "$conda" ] || stop "micromamba, mamba or conda is needed to fetch the compiler and Bazel," \
    "and none is on the PATH. micromamba is one file and needs no root:" \
    "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  mkdir -p "$BFC_DEPS"
  # One at a time: CI's stages run side by side, and share packages.
  (
    flock 8
    is_installed "$prefix" "$*" && exit
    echo "bfc: installing $* in $prefix" >&2
    "$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "$@" >&2 ||
      stop "${conda##*/} could not install $*. To see why, run:" \
        "$conda create --dry-run -p $prefix --override-channels -c conda-forge ${*@Q}"
    echo "$*" >"$prefix.installed"
  ) 8>"$BFC_DEPS/conda.lock"
}

is_installed() { [ "$(cat "$1.installed" 2>/dev/null)" = "$2" ]; }

# The mirror of Debian that this machine's apt already uses. Fails if there is none.
debian_mirror() {
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI)' 2>/dev/null |
    grep '/debian/$' | sed -n 1p
}
