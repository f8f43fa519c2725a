/* What a runtime needs: its own memory, growing buffers, hooks and checks. */
#include <inttypes.h>
#include <stdio.h>

#include "bfc/bfc.h"

static bfc_allocator* allocator;
static void* cached;

static int drop_cache(void* context, size_t bytes) {
  (void)context;
  printf("no room for %zu bytes\n", bytes);
  bfc_deallocate(allocator, cached);
  cached = NULL;
  return 1;
}

static int print_chunk(void* context, const bfc_chunk* chunk) {
  (void)context;
  printf("%" PRIu64 " bytes in bin %d, in use: %d\n", chunk->size, chunk->bin,
         chunk->in_use);
  return 0;
}

int main(void) {
  static _Alignas(256) char memory[1 << 20];
  bfc_hooks hooks = {.struct_size = sizeof hooks, .on_pressure = drop_cache};
  hooks.buffer = memory;
  hooks.capacity = sizeof memory;
  allocator = bfc_create_with("growth=fixed", &hooks);
  cached = bfc_allocate(allocator, 600000, 0);
  char* column = bfc_allocate_zeroed(allocator, 500000, 0);
  if (bfc_resize(allocator, column, 700000) == BFC_OK) puts("grown in place");
  column = bfc_reallocate(allocator, column, 800000, 0);
  if (column == NULL) return 1;
  bfc_walk(allocator, print_chunk, NULL);
  bfc_destroy(allocator);

  allocator = bfc_create("check=true", NULL, 0);
  char* row = bfc_allocate(allocator, 100, 0);
  row[100] = 0;
  if (bfc_deallocate(allocator, row) == BFC_OVERRUN) puts("overrun");
  bfc_destroy(allocator);
  return 0;
}
