# shellcheck shell=bash
# Sourced from the repository's root.

# install_wheel [ENVIRONMENT]: leaves in $python an interpreter that has the packages of that
# conda environment and a fresh build of $wheel. It lives under $scratch, outside the checkout,
# until exit.
install_wheel() {
  ./bazelw build //:wheel
  wheel=$PWD/$(./bazelw cquery --output=files //:wheel)
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  "$BFC_DEPS/${1:-pytorch}/bin/python" -m venv --system-site-packages --without-pip "$scratch/venv"
  python=$scratch/venv/bin/python
  "$python" -m pip install --quiet --no-index --root-user-action=ignore "$wheel"
  export XDG_CACHE_HOME=$scratch/cache
  unset BFC_CONF
}
