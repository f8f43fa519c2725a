// PyTorch includes this name too.
#include "cuda_runtime_api.h"
