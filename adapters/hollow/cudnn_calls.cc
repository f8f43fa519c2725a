// cuDNN's graphs, which serve convolutions and attention, and batch norm. Every
// graph has one engine, which needs no workspace. A real one may, so the
// observer hears how large the operands are.
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "adapters/hollow/device.h"
#include "adapters/hollow/entry_points.h"

namespace bfc::hollow {
namespace {

// From cudnn_graph.h.
constexpr int kGraphDescriptor = 15;
constexpr int kTensorDescriptor = 17;
constexpr int kHeuristicResults = 202;
constexpr int kEngineOfConfiguration = 300;
constexpr int kEngineCount = 802;
constexpr int kTensorDataType = 901;
constexpr int kTensorDimensions = 902;
constexpr int kTensorIsVirtual = 907;
constexpr int kTypeInt64 = 3;
constexpr int kTypeInt32 = 23;
constexpr int kHalf = 2;
constexpr int kBfloat16 = 9;

struct Descriptor {
  int kind;
  uint64_t elements = 1;
  uint64_t element_bytes = 4;
  bool is_virtual = false;
};

void Set(Descriptor& descriptor, int attribute, int64_t count,
         const void* values) {
  if (attribute == kTensorDimensions) {
    for (const int64_t size :
         std::span(static_cast<const int64_t*>(values), count)) {
      descriptor.elements *= size;
    }
  } else if (attribute == kTensorDataType) {
    const int type = *static_cast<const int*>(values);
    if (type == kHalf || type == kBfloat16) descriptor.element_bytes = 2;
  } else if (attribute == kTensorIsVirtual) {
    descriptor.is_virtual = *static_cast<const bool*>(values);
  }
}

// A graph's tensors are described just before it is.
void Finalize(const Descriptor& descriptor) {
  static thread_local uint64_t operand_bytes = 0;
  if (descriptor.kind == kTensorDescriptor && !descriptor.is_virtual) {
    operand_bytes += descriptor.elements * descriptor.element_bytes;
  } else if (descriptor.kind == kGraphDescriptor && observer != nullptr) {
    observer(Event::kWorkspace, "", nullptr, 0,
             std::exchange(operand_bytes, 0));
  }
}

// Numbers are 0 and lists are empty, but for the one engine.
void Get(int attribute, int type, int64_t room, int64_t* count, void* values) {
  const bool is_number = type == kTypeInt64 || type == kTypeInt32;
  if (is_number && room > 0 && values != nullptr) {
    const int64_t value = attribute == kEngineCount ? 1 : 0;
    std::memcpy(values, &value, type == kTypeInt64 ? 8 : 4);
  }
  if (count == nullptr) return;
  *count = is_number || attribute == kHeuristicResults ||
           attribute == kEngineOfConfiguration;
}

}  // namespace

// clang-format off
HANDLE(cudnnCreate) NOTHING(cudnnDestroy) NOTHING(cudnnSetStream)
CALL(cudnnGetStream, (void*, void** stream), *stream = nullptr)
TEXT(cudnnGetErrorString, "CUDNN_STATUS_NOT_SUPPORTED")
CALL(cudnnGetLastErrorString, (char* text), *text = '\0')

CALL(cudnnBackendCreateDescriptor, (int kind, Descriptor** out), *out = new Descriptor{kind})
CALL(cudnnBackendDestroyDescriptor, (Descriptor* descriptor), delete descriptor)
CALL(cudnnBackendSetAttribute,
     (Descriptor* descriptor, int attribute, int, int64_t count, const void* values),
     Set(*descriptor, attribute, count, values))
CALL(cudnnBackendFinalize, (Descriptor* descriptor), Finalize(*descriptor))
CALL(cudnnBackendGetAttribute,
     (Descriptor*, int attribute, int type, int64_t room, int64_t* count, void* values),
     Get(attribute, type, room, count, values))
NOTHING(cudnnBackendExecute)

HANDLE(cudnnCreateTensorDescriptor) NOTHING(cudnnDestroyTensorDescriptor)
NOTHING(cudnnSetTensorNdDescriptor) NOTHING(cudnnBatchNormalizationForwardInference)
NOTHING(cudnnBatchNormalizationForwardTrainingEx) NOTHING(cudnnBatchNormalizationBackwardEx)
CALL(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize,
     (void*, int, int, void*, void*, void*, void*, void*, size_t* bytes),
     *bytes = 0; if (observer != nullptr) observer(Event::kWorkspace, "", nullptr, 0, 0))
CALL(cudnnGetBatchNormalizationBackwardExWorkspaceSize,
     (void*, int, int, void*, void*, void*, void*, void*, void*, void*, size_t* bytes), *bytes = 0)
CALL(cudnnGetBatchNormalizationTrainingExReserveSpaceSize,
     (void*, int, int, void*, void*, size_t* bytes), *bytes = 0)
// clang-format on

}  // namespace bfc::hollow
