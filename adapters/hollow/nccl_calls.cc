// NCCL for rank 0, whose peers are taken to hold what it holds. A communicator
// is its number of ranks.
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "adapters/hollow/device.h"
#include "adapters/hollow/entry_points.h"

namespace bfc::hollow {
namespace {

void Start(int** communicator, int ranks) {
  ChargeForNccl();
  *communicator = new int(ranks);
}

// DDP gathers a count from each rank, and checks that they agree.
void Gather(uint64_t from, uint64_t to, size_t count, int type, int ranks) {
  constexpr int kInt64 = 4;
  if (count != 1 || type != kInt64) return Forget(to, 1);
  Remember(to, sizeof(int64_t) * ranks, Recall(from, sizeof(int64_t)));
}

}  // namespace

// clang-format off
CALL(ncclGetUniqueId, (char* id), std::memset(id, 0, 128))
CALL(ncclCommInitRank, (int** out, int ranks), Start(out, ranks))
CALL(ncclCommInitRankConfig, (int** out, int ranks), Start(out, ranks))
CALL(ncclCommInitRankScalable, (int** out, int ranks), Start(out, ranks))
CALL(ncclCommSplit, (const int* parent, int, int, int** out), Start(out, *parent))
CALL(ncclCommCount, (const int* ranks, int* count), *count = *ranks)
CALL(ncclCommUserRank, (void*, int* rank), *rank = 0)
CALL(ncclCommGetAsyncError, (void*, int* error), *error = 0)
CALL(ncclCommRegister, (void*, void*, size_t, uint64_t* handle), *handle = NewHandle())
NOTHING(ncclCommDeregister) NOTHING(ncclCommAbort) NOTHING(ncclCommFinalize)
NOTHING(ncclCommDestroy) NOTHING(ncclGroupStart) NOTHING(ncclGroupEnd)
NOTHING(ncclRedOpCreatePreMulSum) NOTHING(ncclRedOpDestroy)
TEXT(ncclGetErrorString, "refused by the hollow device")
TEXT(ncclGetLastError, "")

CALL(ncclAllGather, (uint64_t from, uint64_t to, size_t count, int type, const int* ranks),
     Gather(from, to, count, type, *ranks))
NOTHING(ncclBcast) NOTHING(ncclBroadcast) NOTHING(ncclSend) NOTHING(ncclRecv)
NOTHING(ncclAllReduce) NOTHING(ncclReduce) NOTHING(ncclReduceScatter) NOTHING(ncclAlltoAll)
// clang-format on

}  // namespace bfc::hollow
