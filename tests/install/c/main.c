#include <bfc/bfc.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  char error[256];
  bfc_allocator* allocator = bfc_create("limit=16MiB", error, sizeof error);
  if (allocator == NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  void* buffer = bfc_allocate(allocator, 1000, 0);
  memset(buffer, 1, 1000);
  bfc_stats stats = {.struct_size = sizeof stats};
  bfc_get_stats(allocator, &stats);
  printf("%llu bytes in use\n", (unsigned long long)stats.bytes_in_use);
  bfc_destroy(allocator);
  return 0;
}
