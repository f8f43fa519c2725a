# shellcheck shell=bash
# Sourced from the repository's root. Installs TensorFlow and Keras.
source tools/deps.sh
conda_env tensorflow tensorflow-cpu=2.19.1 python=3.12
