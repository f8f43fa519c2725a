# shellcheck shell=bash
# Sourced from the repository's root.
source tools/deps.sh
conda_env pytorch python=3.11 pytorch-cpu=2.13.0 'torchvision=0.28.0=cpu*' numpy=2.4.6 \
  gperftools=2.18.1 pytest=9.1.1 mypy=2.3.0 pip

# Leaves in $python an interpreter that has those packages and a fresh build of
# $wheel. It lives under $scratch, outside the checkout, until exit.
install_wheel() {
  ./bazelw build //:wheel
  wheel=$PWD/$(./bazelw cquery --output=files //:wheel)
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  "$BFC_DEPS/pytorch/bin/python" -m venv --system-site-packages --without-pip "$scratch/venv"
  python=$scratch/venv/bin/python
  "$python" -m pip install --quiet --no-index --root-user-action=ignore "$wheel"
  export XDG_CACHE_HOME=$scratch/cache
  unset BFC_CONF
}
