#include "tests/cuda/gpu.h"

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda {
namespace {

template <typename Function>
void Find(void* library, const std::string& symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol.c_str()));
  if (function == nullptr) {
    throw std::runtime_error("the CUDA driver has no " + symbol);
  }
}

}  // namespace

Gpu::Gpu() {
  auto retained = PrimaryContext::Retain(0);
  if (!retained.ok()) throw std::runtime_error(retained.status().ToString());
  context_ = *std::move(retained);
  Driver::operator=(context_->driver());
#define BFC_FIND(name, suffix, ...) Find(library, "cu" #name #suffix, name);
  BFC_CUDA_WORK_FUNCTIONS(BFC_FIND)
#undef BFC_FIND
  Context context = nullptr;
  Must(context_->Run([&](const Driver&) { return CtxGetCurrent(&context); }));
  Must(CtxPushCurrent(context));
}

Gpu::~Gpu() {
  for (StreamHandle stream : streams_) StreamDestroy(stream);
  Context popped = nullptr;
  CtxPopCurrent(&popped);
}

void Gpu::Must(Result result) const {
  if (!Ok(result)) throw std::runtime_error(Check("call", result).ToString());
}

StreamHandle Gpu::NewStream() {
  StreamHandle stream = nullptr;
  Must(StreamCreate(&stream, kStreamNonBlocking));
  return streams_.emplace_back(stream);
}

bool Gpu::Holds(DevicePointer address, size_t bytes, uint8_t value) const {
  std::vector<uint8_t> contents(bytes);
  Must(MemcpyDtoH(contents.data(), address, bytes));
  return contents == std::vector<uint8_t>(bytes, value);
}

}  // namespace bfc::internal::cuda
