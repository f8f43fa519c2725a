// Runs a small model on ONNX Runtime's arena and on bfc, and compares them.
#include <bfc/onnxruntime.hpp>
#include <iostream>

#include "small_model.h"

int main() {
  Ort::Env env;
  Ort::Session stock(env, small_model::Build(), Ort::SessionOptions());

  const bfc::c::Allocator allocator("limit=64MiB");
  const bfc::c::OnnxRuntimeAllocator registration(env, allocator);
  Ort::SessionOptions options;
  bfc::c::OnnxRuntimeAllocator::Enable(options);
  Ort::Session session(env, small_model::Build(), options);

  const bool same = small_model::Run(session, 8) == small_model::Run(stock, 8);
  const bfc_stats stats = allocator.stats();
  std::cout << (same ? "same" : "different") << " outputs; "
            << stats.allocations << " allocations, at most "
            << stats.peak_bytes_in_use << " bytes in use\n";
  return same && stats.allocations > 0 ? 0 : 1;
}
