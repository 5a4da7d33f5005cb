// pawl on POSIX: the monotonic clock, blocking waits, and state in files that processes share.
// SPDX-License-Identifier: MIT OR Apache-2.0
//
// - Under a strict -std=c99 or -std=c11, define _DEFAULT_SOURCE before the first #include of any header.
// - It is all inline, and needs GCC or Clang. Names that end in _ are private.
// - The rules of pawl.h hold, but waiting and opening block.

#ifndef PAWL_POSIX_H
#define PAWL_POSIX_H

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

#if !defined(CLOCK_MONOTONIC) || !defined(O_CLOEXEC)
#error "pawl_posix.h: define _DEFAULT_SOURCE before the first #include"
#endif

// A system call failed, and errno says why. Nothing in pawl.h returns this.
#define PAWL_ERR_SYSTEM -1000

// pawl_status_text, or errno in words for PAWL_ERR_SYSTEM.
static inline const char *pawl_posix_status_text(pawl_status status) {
  return status == PAWL_ERR_SYSTEM ? strerror(errno) : pawl_status_text(status);
}

// Draws a seed for a pawl_table_config.
static inline pawl_status pawl_random_seed(uint64_t seed[2]) {
  if (!seed) return PAWL_ERR_NULL;
  return getentropy(seed, 2 * sizeof *seed) == 0 ? PAWL_OK : PAWL_ERR_SYSTEM;
}

// CLOCK_MONOTONIC, which all processes share.
static inline uint64_t pawl_now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * PAWL_SECOND + (uint64_t)now.tv_nsec;
}

// Sleeps until pawl_now_ns reaches `time_ns`. Signals do not cut it short.
static inline void pawl_sleep_until(uint64_t time_ns) {
  for (uint64_t now = pawl_now_ns(); now < time_ns; now = pawl_now_ns()) {
    // An hour at a time fits any time_t.
    const uint64_t left = time_ns - now < PAWL_HOUR ? time_ns - now : PAWL_HOUR;
    struct timespec span;
    span.tv_sec = (time_t)(left / PAWL_SECOND);
    span.tv_nsec = (long)(left % PAWL_SECOND);
    nanosleep(&span, NULL);
  }
}

static inline uint64_t pawl_after_(uint64_t wait_ns) {
  const uint64_t now = pawl_now_ns();
  return wait_ns < PAWL_FOREVER - now ? now + wait_ns : PAWL_FOREVER;
}

// Acquire: whoever sees a grant reads its clock later than the granter did. A key has no such word.
static inline uint64_t pawl_load_(const uint64_t *state_word) {
  return state_word ? __atomic_load_n(state_word, __ATOMIC_ACQUIRE) : 0;
}

// Reserves if there is a `booking` to fill, and acquires otherwise.
static inline pawl_status pawl_decide_(const pawl_claim *c, uint64_t max_wait_ns, uint64_t now,
                                       pawl_reservation *booking, pawl_decision *out) {
  if (c->table) {
    return booking ? pawl_table_reserve(c->table, c->key, c->key_len, c->n, max_wait_ns, now, booking, out)
                   : pawl_table_try_acquire(c->table, c->key, c->key_len, c->n, now, out);
  }
  return booking ? pawl_limiter_reserve(c->limiter, c->n, max_wait_ns, now, booking, out)
                 : pawl_limiter_try_acquire(c->limiter, c->n, now, out);
}

// Decides on the monotonic clock. A refusal stands if nothing was granted meanwhile, or if the library says so.
static inline pawl_status pawl_decide_now_(const pawl_claim *claim, uint64_t max_wait_ns, pawl_reservation *booking,
                                           pawl_decision *out_or_null) {
  const uint64_t *const word = pawl_limiter_state_word(claim->limiter);
  pawl_decision decision;
  pawl_status status;
  uint64_t state = pawl_load_(word), now = pawl_now_ns();
  while ((status = pawl_decide_(claim, max_wait_ns, now, booking, &decision)) == PAWL_LIMITED) {
    const uint64_t old_state = state, then = now;
    state = pawl_load_(word);
    if (word && state == old_state) break;
    now = pawl_now_ns();
    if (pawl_refusal_stands(&decision, then, now)) break;
  }
  if (out_or_null && status >= PAWL_OK) *out_or_null = decision;
  return status;
}

static inline pawl_status pawl_wait_(const pawl_claim *claim, uint64_t max_wait_ns) {
  pawl_reservation booking;
  pawl_status status = pawl_decide_now_(claim, max_wait_ns, &booking, NULL);
  if (status == PAWL_OK && booking.delay_ns > 0) pawl_sleep_until(booking.ready_at_ns);
  if (status != PAWL_ERR_UNSUPPORTED) return status;

  // Only buckets take reservations.
  const uint64_t deadline = pawl_after_(max_wait_ns);
  pawl_decision decision;
  while ((status = pawl_decide_now_(claim, 0, NULL, &decision)) == PAWL_LIMITED) {
    const uint64_t retry_at = pawl_after_(decision.retry_after_ns);
    if (retry_at == PAWL_FOREVER || retry_at > deadline) break;
    pawl_sleep_until(retry_at);
  }
  return status;
}

// pawl_limiter_try_acquire on the monotonic clock. It never refuses because its reading went stale.
static inline pawl_status pawl_limiter_try_acquire_now(pawl_limiter *limiter, uint64_t n, pawl_decision *out_or_null) {
  const uint64_t *const word = pawl_limiter_state_word(limiter);
  const uint64_t state = pawl_load_(word);
  const pawl_status status = pawl_limiter_try_acquire(limiter, n, pawl_now_ns(), out_or_null);
  if (status != PAWL_LIMITED || pawl_load_(word) == state) return status;
  const pawl_claim claim = {limiter, NULL, NULL, NULL, 0, n};
  return pawl_decide_now_(&claim, 0, NULL, out_or_null);
}

// See pawl_limiter_try_acquire_now.
static inline pawl_status pawl_table_try_acquire_now(pawl_table *table, const void *key, size_t key_len, uint64_t n,
                                                     pawl_decision *out_or_null) {
  const pawl_claim claim = {NULL, NULL, table, key, key_len, n};
  return pawl_decide_now_(&claim, 0, NULL, out_or_null);
}

// pawl_limiter_set_quota on the monotonic clock. It takes no grant that came after its reading for debt.
static inline pawl_status pawl_limiter_set_quota_now(pawl_limiter *limiter, const pawl_quota *quota) {
  size_t progress = 0;
  pawl_status status;
  do {
    status = pawl_limiter_set_quota_slice(limiter, quota, pawl_now_ns(), &progress);
  } while (status == PAWL_OK && progress != 0);
  return status;
}

// Blocks until `n` is granted. A bucket serves callers in the order of their calls; a window lets them race.
// It refuses, taking nothing, as soon as it knows that the wait would be over `max_wait_ns`, or if the queue is full.
static inline pawl_status pawl_limiter_wait(pawl_limiter *limiter, uint64_t n, uint64_t max_wait_ns) {
  const pawl_claim claim = {limiter, NULL, NULL, NULL, 0, n};
  return pawl_wait_(&claim, max_wait_ns);
}

// See pawl_limiter_wait. A table of permits refuses at once, since time does not free one.
static inline pawl_status pawl_table_wait(pawl_table *table, const void *key, size_t key_len, uint64_t n,
                                          uint64_t max_wait_ns) {
  const pawl_claim claim = {NULL, NULL, table, key, key_len, n};
  return pawl_wait_(&claim, max_wait_ns);
}

// A file that processes share, mapped into memory. Of the first three, the one that was opened is not null.
typedef struct {
  pawl_limiter *limiter;
  pawl_permits *permits;
  pawl_table *table;
  // The whole mapping.
  void *memory;
  size_t size;
} pawl_mapping;

// Ends this process's use of a mapping, and clears it. The file and its state stay.
static inline pawl_status pawl_unmap(pawl_mapping *mapping) {
  if (!mapping || !mapping->memory) return PAWL_ERR_NULL;
  if (munmap(mapping->memory, mapping->size) != 0) return PAWL_ERR_SYSTEM;
  memset(mapping, 0, sizeof *mapping);
  return PAWL_OK;
}

// Opens the state in `mapping`, or creates it `afresh`, and points the mapping at it.
typedef pawl_status pawl_opener_(pawl_mapping *mapping, const void *config, int afresh);

static inline pawl_status pawl_open_limiter_(pawl_mapping *mapping, const void *quota, int afresh) {
  mapping->limiter = (pawl_limiter *)mapping->memory;
  return (afresh ? pawl_limiter_init : pawl_limiter_open)(mapping->limiter, mapping->size, (const pawl_quota *)quota,
                                                          pawl_now_ns());
}

static inline pawl_status pawl_open_permits_(pawl_mapping *mapping, const void *limit, int afresh) {
  if (mapping->size < sizeof(pawl_permits)) return PAWL_ERR_TOO_SMALL;
  mapping->permits = (pawl_permits *)mapping->memory;
  return (afresh ? pawl_permits_init : pawl_permits_open)(mapping->permits, *(const uint32_t *)limit);
}

static inline pawl_status pawl_open_table_(pawl_mapping *mapping, const void *config, int afresh) {
  mapping->table = (pawl_table *)mapping->memory;
  return (afresh ? pawl_table_init : pawl_table_open)(mapping->table, mapping->size, (const pawl_table_config *)config,
                                                      pawl_now_ns());
}

// Sizes `file` in one step, in case the process dies. It then writes the zeros, because a hole would get its storage in
// the middle of a decision, which is a SIGBUS if the file system is full.
static inline pawl_status pawl_fill_(int file, size_t size) {
  static const char zeros[4096] = {0};
  if (ftruncate(file, (off_t)size) != 0) return PAWL_ERR_SYSTEM;
  while (size > 0) {
    const ssize_t written = write(file, zeros, size < sizeof zeros ? size : sizeof zeros);
    if (written >= 0) {
      size -= (size_t)written;
    } else if (errno != EINTR) {
      const int cause = errno;
      if (ftruncate(file, 0) == 0) errno = cause;  // So that the next opener tries again.
      return PAWL_ERR_SYSTEM;
    }
  }
  return PAWL_OK;
}

// Locks `file`, gives it `size` bytes of zeros if it is empty, and maps all of it.
static inline pawl_status pawl_lock_and_map_(pawl_mapping *mapping, int file, size_t size) {
  struct stat info;
  while (flock(file, LOCK_EX) != 0) {
    if (errno != EINTR) return PAWL_ERR_SYSTEM;
  }
  if (fstat(file, &info) != 0) return PAWL_ERR_SYSTEM;
  if (info.st_size != 0) {
    size = (size_t)info.st_size;
    if ((off_t)size != info.st_size) return PAWL_ERR_TOO_LARGE;
  } else if (pawl_fill_(file, size) != PAWL_OK) {
    return PAWL_ERR_SYSTEM;
  }
  mapping->memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  mapping->size = size;
  return mapping->memory == MAP_FAILED ? PAWL_ERR_SYSTEM : PAWL_OK;
}

static inline pawl_status pawl_share_(pawl_mapping *out, const char *path, size_t size, pawl_opener_ *opener,
                                      const void *config) {
  if (!out || !path) return PAWL_ERR_NULL;
  const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return PAWL_ERR_SYSTEM;
  pawl_mapping mapping = {NULL, NULL, NULL, NULL, 0};
  pawl_status status = pawl_lock_and_map_(&mapping, file, size);
  const int cause = errno;
  if (status == PAWL_OK) {
    status = opener(&mapping, config, 0);
    // The lock ends with its holder. So whoever holds it and finds the state half created knows the creator is dead.
    if (status == PAWL_ERR_BUSY) status = opener(&mapping, config, 1);
    if (status == PAWL_OK) {
      *out = mapping;
    } else {
      pawl_unmap(&mapping);
    }
  }
  // The mapping would keep the lock after the file is closed.
  flock(file, LOCK_UN);
  close(file);
  errno = cause;
  return status;
}

// Shows the compiler that a call has failed, so that it does not warn callers of an unwritten output.
static inline pawl_status pawl_failure_(pawl_status status) { return status < PAWL_OK ? status : PAWL_ERR_TOO_LARGE; }

// Creates the limiter in the file at `path`, or attaches to the one there, which must have `quota` in force.
// It is safe when processes race, and when one dies half way.
//
// Put the file where a reboot clears it, such as /dev/shm, because the monotonic clock starts again then.
// Every process that can write to it is trusted: one that truncates it crashes the others.
static inline pawl_status pawl_limiter_shared(pawl_mapping *out, const char *path, const pawl_quota *quota) {
  const size_t size = pawl_limiter_size(quota);
  pawl_limiter unused;
  // Init says why a quota is invalid, before any file is made.
  if (size == 0) return pawl_failure_(pawl_limiter_init(&unused, sizeof unused, quota, 0));
  return pawl_share_(out, path, size, pawl_open_limiter_, quota);
}

// Creates or attaches, as pawl_limiter_shared does. A process that dies keeps the permits that it held.
static inline pawl_status pawl_permits_shared(pawl_mapping *out, const char *path, uint32_t limit) {
  return pawl_share_(out, path, sizeof(pawl_permits), pawl_open_permits_, &limit);
}

// Creates or attaches, as pawl_limiter_shared does. With a zero seed in `config` the creator draws a random one.
static inline pawl_status pawl_table_shared(pawl_mapping *out, const char *path, const pawl_table_config *config) {
  if (!config) return PAWL_ERR_NULL;
  pawl_table_config seeded = *config;
  if ((seeded.seed[0] | seeded.seed[1]) == 0 && pawl_random_seed(seeded.seed) != PAWL_OK) return PAWL_ERR_SYSTEM;
  const size_t size = pawl_table_size(&seeded);
  pawl_table unused;
  // Init says why a configuration is invalid, before any file is made.
  if (size == 0) return pawl_failure_(pawl_table_init(&unused, sizeof unused, &seeded, 0));
  return pawl_share_(out, path, size, pawl_open_table_, &seeded);
}

#endif  // PAWL_POSIX_H
