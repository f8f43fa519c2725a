/* The C ABI: allocate, read the statistics, and survive a double free. */
#include <inttypes.h>
#include <stdio.h>

#include "bfc/bfc.h"

int main(void) {
  char error[256];
  bfc_allocator* allocator = bfc_create("limit=1GiB", error, sizeof error);
  if (allocator == NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  bfc_set_scope("matmul", 1);
  float* matrix = bfc_allocate(allocator, 1000 * 1000 * sizeof(float), 64);
  if (matrix == NULL) return 1;
  matrix[0] = 1;

  bfc_stats stats = {.struct_size = sizeof stats};
  bfc_get_stats(allocator, &stats);
  printf("%" PRIu64 " bytes held\n", stats.pool_bytes);

  bfc_deallocate(allocator, matrix);
  if (bfc_deallocate(allocator, matrix) == BFC_DOUBLE_FREE) puts("caught");
  bfc_destroy(allocator);
  return 0;
}
