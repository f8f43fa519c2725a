# shellcheck shell=bash
# Sourced from the checkout's root. Installs oneDNN and ONNX Runtime.
source tools/deps.sh
conda_env runtimes 'onednn=3.12.1=omp*' 'onnxruntime-cpp=1.24.2=*cpu'
