# shellcheck shell=bash
# Sourced from the repository's root.
source tools/deps.sh
conda_env pytorch python=3.11 pytorch-cpu=2.13.0 'torchvision=0.28.0=cpu*' numpy=2.4.6 \
  gperftools=2.18.1 pytest=9.1.1 mypy=2.3.0 pip
source tests/python/install_wheel.sh
