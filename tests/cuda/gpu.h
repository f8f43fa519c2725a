#ifndef BFC_TESTS_CUDA_GPU_H_
#define BFC_TESTS_CUDA_GPU_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "allocator/backing/backing.h"
#include "allocator/backing/cuda/cuda_context.h"
#include "allocator/backing/cuda/cuda_driver.h"
#include "tests/cuda/work_functions.h"

namespace bfc::internal::cuda {

// Device 0 of whichever driver is found, as a user's program sees it. Its
// context is current on the creating thread. Throws if the driver refuses.
class Gpu : public Driver {
 public:
  Gpu();
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  void Must(Result result) const;
  // A stream that waits for no other, and lives as long as this object.
  StreamHandle NewStream();
  // Whether every byte is `value` now. Wait for the writer first.
  bool Holds(DevicePointer address, size_t bytes, uint8_t value) const;

  BFC_CUDA_WORK_FUNCTIONS(BFC_CUDA_FUNCTION_POINTER)

 private:
  std::unique_ptr<PrimaryContext> context_;
  std::vector<StreamHandle> streams_;
};

inline Stream AsStream(StreamHandle handle) {
  return Stream{reinterpret_cast<uintptr_t>(handle)};
}

inline DevicePointer OnDevice(void* pointer) {
  return reinterpret_cast<DevicePointer>(pointer);
}

}  // namespace bfc::internal::cuda

#endif  // BFC_TESTS_CUDA_GPU_H_
