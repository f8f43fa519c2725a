# shellcheck shell=bash
# Sourced from the repository's root. Installs the CUDA build of PyTorch (4 GB) and CUDA's headers.
source tools/deps.sh
CONDA_OVERRIDE_CUDA=12.9 conda_env pytorch-cuda 'pytorch=2.10.0=cuda129*' python=3.13 pip numpy \
  transformers=5.9 accelerate=1.13 pytest=9.1.1
conda_env cuda-12-headers cuda-cudart-dev_linux-64=12.9 cuda-crt-dev_linux-64=12.9
conda_env cuda-13-headers cuda-cudart-dev_linux-64=13.0 cuda-crt-dev_linux-64=13.0
