// The calls that a C program makes to libpawl.a. benches/rust/src/c.rs times them.
#define _DEFAULT_SOURCE

#include <pawl_posix.h>
#include <stdlib.h>

// Each of these three returns null if it fails. Nothing is freed, since a process times one benchmark.

void *new_limiter(uint32_t algorithm, uint64_t limit, uint64_t period_ns, uint64_t burst, uint64_t queue) {
  const pawl_quota quota = {.algorithm = algorithm, .limit = limit, .period_ns = period_ns, .burst = burst, .queue = queue};
  const size_t size = pawl_limiter_size(&quota);
  void *limiter = malloc(size);
  return pawl_limiter_init(limiter, size, &quota, 0) == PAWL_OK ? limiter : NULL;
}

void *new_table(uint32_t algorithm, uint64_t limit, uint64_t period_ns, uint64_t burst, uint64_t keys) {
  pawl_table_config config = {.quota = {.algorithm = algorithm, .limit = limit, .period_ns = period_ns, .burst = burst},
                              .keys = keys};
  if (pawl_random_seed(config.seed) != PAWL_OK) return NULL;
  const size_t size = pawl_table_size(&config);
  void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (table == MAP_FAILED) return NULL;
  // Only a hint, and the one that Rust's Table::allocate gives.
  (void)madvise(table, size, MADV_HUGEPAGE);
  return pawl_table_open(table, size, &config, 0) == PAWL_OK ? table : NULL;
}

void *new_permits(uint32_t limit) {
  pawl_permits *permits = malloc(sizeof *permits);
  return pawl_permits_init(permits, limit) == PAWL_OK ? permits : NULL;
}

// A refusal must come with a wait, and a grant with none.
static pawl_status checked(pawl_status status, const pawl_decision *decision) {
  return status < PAWL_OK || (status == PAWL_OK) == (decision->retry_after_ns == 0) ? status : PAWL_ERR_DAMAGED;
}

pawl_status limiter_allow(void *limiter, uint64_t now) { return pawl_limiter_try_acquire(limiter, 1, now, NULL); }

pawl_status limiter_allow_now(void *limiter) { return pawl_limiter_try_acquire_now(limiter, 1, NULL); }

pawl_status limiter_try_acquire(void *limiter, uint64_t now) {
  pawl_decision decision;
  return checked(pawl_limiter_try_acquire(limiter, 1, now, &decision), &decision);
}

pawl_status limiter_reserve(void *limiter, uint64_t now) {
  pawl_reservation reservation;
  return pawl_limiter_reserve(limiter, 1, PAWL_FOREVER, now, &reservation, NULL);
}

pawl_status limiters_try_acquire_all(void *first, void *second, uint64_t now) {
  const pawl_claim claims[] = {{.limiter = first, .n = 1}, {.limiter = second, .n = 1}};
  return pawl_try_acquire_all(claims, 2, now, NULL, NULL);
}

pawl_status table_allow(void *table, const void *key, size_t key_len, uint64_t now) {
  return pawl_table_try_acquire(table, key, key_len, 1, now, NULL);
}

pawl_status table_allow_now(void *table, const void *key, size_t key_len) {
  return pawl_table_try_acquire_now(table, key, key_len, 1, NULL);
}

pawl_status permits_take(void *permits) { return pawl_permits_try_acquire(permits, 1); }

pawl_status permits_release(void *permits) { return pawl_permits_release(permits, 1); }
