// pawl on POSIX: the monotonic clock, blocking waits, and state in files that processes share.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// - These calls are in the host's libpawl, and not in a chip's.
// - The rules of pawl.h hold, but waiting and opening block, and a pawl_mapping needs pawl_unmap.
// - Opening and unmapping allocate and free memory, so keep them out of signal handlers.

#ifndef PAWL_POSIX_H
#define PAWL_POSIX_H

// Generated from the Rust source by `make header`.

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include "pawl.h"

// A system call failed, and errno says why. Nothing in pawl.h returns this.
#define PAWL_ERR_SYSTEM -1000

// A file that processes share, mapped into memory. Of the first three, the one that was opened is not null.
// You may copy it, but unmap only one of the copies.
typedef struct {
  // From pawl_limiter_shared.
  pawl_limiter *limiter;
  // From pawl_permits_shared.
  pawl_permits *permits;
  // From pawl_table_shared.
  pawl_table *table;
  // The state, whatever its kind. It need not be the start of the file, so do not give it to munmap.
  void *memory;
  // The bytes of the state.
  size_t size;
  // Private.
  void *opaque;
} pawl_mapping;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// pawl_status_text, with what this thread knows besides. PAWL_ERR_SYSTEM gives strerror(errno).
// After a *_shared call that returned PAWL_ERR_MISMATCH, that status says what did not match. Like errno, this belongs
// to the thread: the text is given, and is valid, until the thread's next *_shared call or its end.
const char *pawl_posix_status_text(pawl_status status);

// Draws a seed for a pawl_table_config.
pawl_status pawl_random_seed(uint64_t seed[2]);

// CLOCK_MONOTONIC, which all processes share.
uint64_t pawl_now_ns(void);

// The wall clock, in nanoseconds since 1970; 0 before then. It is for pawl_limiter_set_date.
uint64_t pawl_unix_ns(void);

// Sleeps until pawl_now_ns reaches `time_ns`. Signals do not cut it short.
void pawl_sleep_until(uint64_t time_ns);

// pawl_limiter_try_acquire on the monotonic clock. It never refuses because its reading went stale.
pawl_status pawl_limiter_try_acquire_now(pawl_limiter *limiter, uint64_t n, pawl_decision *out_or_null);

// See pawl_limiter_try_acquire_now.
pawl_status pawl_table_try_acquire_now(pawl_table *table,
                                       const void *key,
                                       size_t key_len,
                                       uint64_t n,
                                       pawl_decision *out_or_null);

// pawl_limiter_set_quota on the monotonic clock. It takes no grant that came after its reading for debt.
// It waits its turn behind another setter, and is PAWL_ERR_BUSY only if that stands still for a second.
pawl_status pawl_limiter_set_quota_now(pawl_limiter *limiter, const pawl_quota *quota);

// pawl_table_set_quota on the monotonic clock, which it reads again as it goes. See pawl_limiter_set_quota_now.
pawl_status pawl_table_set_quota_now(pawl_table *table, const pawl_quota *quota);

// pawl_table_set_quota_keeping_usage on the monotonic clock. See pawl_table_set_quota_now.
pawl_status pawl_table_set_quota_keeping_usage_now(pawl_table *table, const pawl_quota *quota);

// pawl_table_remove_rule on the monotonic clock. See pawl_limiter_set_quota_now.
pawl_status pawl_table_remove_rule_now(pawl_table *table, const void *key, size_t key_len);

// pawl_table_add on the monotonic clock. See pawl_limiter_set_quota_now.
pawl_status pawl_table_add_now(pawl_table *table, const void *key, size_t key_len, const pawl_quota *quota);

// Blocks until `n` is granted. A bucket serves callers in the order of their calls; a window lets them race.
// It refuses, taking nothing, as soon as it knows that the wait would be over `max_wait_ns`, or if the queue is full.
pawl_status pawl_limiter_wait(pawl_limiter *limiter, uint64_t n, uint64_t max_wait_ns);

// See pawl_limiter_wait. A table of permits refuses at once, since time does not free one.
pawl_status pawl_table_wait(pawl_table *table, const void *key, size_t key_len, uint64_t n, uint64_t max_wait_ns);

// Creates the limiter in the file at `path`, or opens the one there and applies `quota`, keeping its usage.
// The file outlives its processes and a reboot. It is safe when they race, and when one dies half way.
//
// The mapping keeps a file descriptor, whose lock says that this process is alive: do not close it.
// Every process that can write to it is trusted: one that truncates it crashes the others.
pawl_status pawl_limiter_shared(pawl_mapping *out, const char *path, const pawl_quota *quota);

// Creates or opens, as pawl_limiter_shared does. An opener that is alone frees the permits of dead processes.
pawl_status pawl_permits_shared(pawl_mapping *out, const char *path, uint32_t limit);

// Creates or opens, as pawl_limiter_shared does. An opener that is alone applies the sizes in `config` too.
// With a zero seed in `config` the creator draws a random one.
pawl_status pawl_table_shared(pawl_mapping *out, const char *path, const pawl_table_config *config);

// Ends this process's use of a mapping, and clears it. The file and its state stay.
pawl_status pawl_unmap(pawl_mapping *mapping);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PAWL_POSIX_H */
