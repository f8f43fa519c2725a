/* The C interface of bfc, a best-fit-with-coalescing allocator for tensors.
 *
 * Any thread may make any call but bfc_destroy at any time. A wrong call fails,
 * leaving the pool as it was, and bfc_last_error says why. */
#ifndef BFC_BFC_H_
#define BFC_BFC_H_

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stddef.h>
#include <stdint.h>

#define BFC_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bfc_allocator bfc_allocator;

typedef enum bfc_error {
  BFC_OK = 0,
  BFC_OUT_OF_MEMORY = 1,
  BFC_DOUBLE_FREE = 2,
  BFC_FOREIGN_POINTER = 3,
  BFC_INTERIOR_POINTER = 4,
  BFC_SIZE_OVERFLOW = 5,
  BFC_BAD_ALIGNMENT = 6,
  BFC_INVALID_ARGUMENT = 7,
  BFC_OTHER_ERROR = 8, /* Such as a file that cannot be written. */
  BFC_OVERRUN = 9      /* Under check=true. A buffer is freed all the same. */
} bfc_error;

/* Set struct_size to sizeof(bfc_stats) before asking; later versions only add
 * fields at the end. */
typedef struct bfc_stats {
  size_t struct_size;
  uint64_t allocations;
  uint64_t frees;
  uint64_t failed_allocations;
  uint64_t requested_bytes;
  uint64_t bytes_in_use;
  uint64_t pool_bytes;
  uint64_t limit_bytes;
  uint64_t pending_bytes;
  uint64_t largest_free_bytes;
  uint64_t peak_requested_bytes;
  uint64_t peak_bytes_in_use;
  uint64_t peak_pool_bytes;
  uint64_t largest_alloc_size;
  uint64_t page_size;
  uint64_t pages_committed;
  uint64_t pages_released;
  uint64_t pages_moved;
  uint64_t metadata_bytes;
  uint64_t shards;
} bfc_stats;

/* Set struct_size as for bfc_stats. */
typedef struct bfc_allocation {
  size_t struct_size;
  uint64_t requested_bytes;
  uint64_t allocated_bytes;
  uint64_t id;
} bfc_allocation;

/* `options` is NULL or a string such as "limit=8GiB"; its keys win over those
 * of BFC_CONF. On failure returns NULL and puts a message in `error`, if given.
 */
BFC_EXPORT bfc_allocator* bfc_create(const char* options, char* error,
                                     size_t error_size);

/* What options cannot say. Set struct_size, and zero what you do not use. No
 * callback may throw. */
typedef struct bfc_hooks {
  size_t struct_size;
  void* context; /* For each callback. */

  /* In place of the option `backing`: `capacity` bytes at `buffer`, which must
   * outlive the allocator; or up to that many from `acquire`. */
  size_t capacity;
  void* buffer;
  /* Aligned to 256, or NULL to refuse. These two must not call the allocator.
   */
  void* (*acquire)(void* context, size_t bytes);
  void (*release)(void* context, void* region, size_t bytes);
  int device_memory; /* Not 0 if the CPU may not touch it. */

  /* These may call the allocator. When a request does not fit, free something
   * and return 1 to have it tried again. */
  int (*on_pressure)(void* context, size_t bytes);
  /* It has failed. `bytes` is rounded up to its chunk's size. */
  void (*on_failure)(void* context, size_t bytes);
} bfc_hooks;
/* bfc_create, with hooks. On failure see bfc_last_error. */
BFC_EXPORT bfc_allocator* bfc_create_with(const char* options,
                                          const bfc_hooks* hooks);

/* Gives all memory back, live buffers included. NULL is fine. */
BFC_EXPORT void bfc_destroy(bfc_allocator* allocator);

/* `alignment` is a power of two, or 0. Anything below 256 counts as 256.
 * Returns NULL on failure, and for 0 bytes. */
BFC_EXPORT void* bfc_allocate(bfc_allocator* allocator, size_t bytes,
                              size_t alignment);

/* For host memory. Pages that are new from the system are not written to. */
BFC_EXPORT void* bfc_allocate_zeroed(bfc_allocator* allocator, size_t bytes,
                                     size_t alignment);
/* As realloc, for host memory; a large buffer moves by its pages, and so never
 * needs twice its size. On failure returns NULL, and the buffer stays. With 0
 * bytes it frees the buffer. */
BFC_EXPORT void* bfc_reallocate(bfc_allocator* allocator, void* pointer,
                                size_t bytes, size_t alignment);

/* An int result is a bfc_error, unless said otherwise. Freeing NULL is fine. */
BFC_EXPORT int bfc_deallocate(bfc_allocator* allocator, void* pointer);
/* In place, on any backing; BFC_OUT_OF_MEMORY if it cannot. */
BFC_EXPORT int bfc_resize(bfc_allocator* allocator, void* pointer,
                          size_t bytes);
BFC_EXPORT int bfc_get_allocation(bfc_allocator* allocator, const void* pointer,
                                  bfc_allocation* allocation);

/* A buffer freed on a stream (a CUstream) serves that stream again at once, and
 * others once the work queued before the free is known to have finished.
 * bfc_deallocate frees on the stream of the allocation. bfc_record_stream adds
 * a stream to wait for; with NULL, it only says that the stream still exists.
 */
BFC_EXPORT void* bfc_allocate_on_stream(bfc_allocator* allocator, size_t bytes,
                                        size_t alignment, void* stream);
BFC_EXPORT int bfc_deallocate_on_stream(bfc_allocator* allocator, void* pointer,
                                        void* stream);
BFC_EXPORT int bfc_record_stream(bfc_allocator* allocator, void* pointer,
                                 void* stream);

/* A private pool's memory serves only it, and keeps its addresses even where it
 * is free, as a CUDA graph needs. That ends with bfc_release_pool; buffers that
 * are still live stay valid. Pool 0 is the common one. */
typedef uint64_t bfc_pool;
BFC_EXPORT int bfc_create_pool(bfc_allocator* allocator, bfc_pool* pool);
BFC_EXPORT int bfc_release_pool(bfc_allocator* allocator, bfc_pool pool);
BFC_EXPORT void* bfc_allocate_in_pool(bfc_allocator* allocator, bfc_pool pool,
                                      size_t bytes, size_t alignment,
                                      void* stream);
/* Allocates addresses that a private pool has used for the same stream, and
 * that are free. Returns `address`, or NULL. */
BFC_EXPORT void* bfc_allocate_at(bfc_allocator* allocator, bfc_pool pool,
                                 void* address, size_t bytes, size_t alignment,
                                 void* stream);
/* Between these, which nest, the device is not asked or waited for and no
 * memory is released or moved. */
BFC_EXPORT void bfc_begin_capture(bfc_allocator* allocator);
BFC_EXPORT void bfc_end_capture(bfc_allocator* allocator);

typedef enum bfc_memory_change {
  BFC_MEMORY_RELEASED = 0, /* The pool no longer holds it. */
  BFC_MEMORY_HELD = 1,
  BFC_MEMORY_SETTLED = 2 /* A buffer of several streams can now be reused. */
} bfc_memory_change;
typedef void (*bfc_memory_watcher)(void* context, void* address, size_t bytes,
                                   int change, bfc_pool pool);
/* The watcher replaces any other, and first hears of what is held already. It
 * is called with the allocator locked, so it must not call it. */
BFC_EXPORT int bfc_watch_memory(bfc_allocator* allocator,
                                bfc_memory_watcher watcher, void* context);

/* Give free memory back, all of it or until the pool holds `target_bytes`.
 * They return how much they gave. */
BFC_EXPORT size_t bfc_trim(bfc_allocator* allocator);
BFC_EXPORT size_t bfc_trim_to(bfc_allocator* allocator, size_t target_bytes);
BFC_EXPORT int bfc_set_limit(bfc_allocator* allocator, size_t bytes);

BFC_EXPORT int bfc_get_stats(bfc_allocator* allocator, bfc_stats* stats);
BFC_EXPORT void bfc_reset_peaks(bfc_allocator* allocator);
/* Whether the CPU may read and write this allocator's memory. */
BFC_EXPORT int bfc_is_host_accessible(bfc_allocator* allocator);

/* As a MemChunk. Later versions only add fields at the end. */
typedef struct bfc_chunk {
  uint64_t address;
  uint64_t size;
  uint64_t requested_size;
  uint64_t freed_at_count;
  uint64_t action_count;
  uint64_t step_id;
  const char* op_name; /* It lasts as long as the visit. */
  int bin;
  int in_use;
} bfc_chunk;
/* Visits the chunks of one moment in order of address, while `visit` returns 0.
 * No lock is held, so it may call the allocator. */
BFC_EXPORT int bfc_walk(bfc_allocator* allocator,
                        int (*visit)(void* context, const bfc_chunk* chunk),
                        void* context);

/* Writes a binary MemoryDump, whole or not at all. */
BFC_EXPORT int bfc_write_dump(bfc_allocator* allocator, const char* path);

/* Names the operator and step of this thread's later allocations, in every
 * allocator. The name is copied; NULL means none. */
BFC_EXPORT void bfc_set_scope(const char* op_name, uint64_t step_id);

/* The code of this thread's last failure. If `message` is not NULL, it is
 * pointed at the explanation, which lasts until the thread's next failure. */
BFC_EXPORT int bfc_last_error(const char** message);

BFC_EXPORT const char* bfc_version(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif /* BFC_BFC_H_ */
