// Uses the macros of all three headers, as C and as C++. On a host it also runs.
#include <pawl_firmware.h>
#if __STDC_HOSTED__
#include <pawl_posix.h>
#endif

#ifdef USE_SINGLE_CORE
PAWL_SINGLE_CORE();
#else
static uint32_t enter(void) { return 0; }
static void leave(uint32_t saved) { (void)saved; }
PAWL_CRITICAL_SECTION(enter, leave);
#endif

#define CHECK(fact) \
  if (!(fact)) return __LINE__

static const pawl_quota quotas[] = {
    PAWL_QUOTA_TOKEN_BUCKET(1, PAWL_HOUR, 2),
    PAWL_QUOTA_PACER(1, PAWL_MINUTE, 1, 0),
    PAWL_QUOTA_FIXED_WINDOW(2, PAWL_SECOND),
    PAWL_QUOTA_SLIDING_WINDOW(2, PAWL_MILLISECOND),
    PAWL_QUOTA_SLIDING_COUNTER(2, PAWL_WEEK),
};
static const pawl_quota monthly = PAWL_QUOTA_ALIGNED_WINDOW(2, PAWL_MONTH, -3600), unlimited = PAWL_QUOTA_UNLIMITED;
static pawl_limiter limiter[PAWL_COUNT(pawl_limiter, PAWL_SLIDING_COUNTER_SIZE)];
static pawl_table table[PAWL_COUNT(pawl_table, PAWL_TABLE_SIZE(8, 1, 0))];

static uint32_t ticks;
static uint32_t read_ticks(void) { return ticks; }

// The line of the first check that fails, or 0. C++ refuses to narrow a variable in braces, so `limit` is one.
int first_failure(uint32_t limit);
int first_failure(uint32_t limit) {
  for (size_t i = 0; i < sizeof quotas / sizeof *quotas; i++) {
    CHECK(pawl_limiter_init(limiter, sizeof limiter, &quotas[i], 0) == PAWL_OK);
    CHECK(pawl_limiter_try_acquire(limiter, 2, 0, NULL) == PAWL_OK);
    CHECK(pawl_limiter_try_acquire(limiter, 1, 0, NULL) == PAWL_LIMITED);
  }

  CHECK(pawl_limiter_set_quota(limiter, &unlimited, 0) == PAWL_OK);
  CHECK(pawl_limiter_init(limiter, sizeof limiter, &monthly, 0) == PAWL_OK);

  const pawl_table_config config = {PAWL_QUOTA_PERMITS(limit), 8, 1, 0, {1, 2}, 0};
  CHECK(pawl_table_init(table, sizeof table, &config, 0) == PAWL_OK);
  CHECK(pawl_table_try_acquire(table, "key", 3, limit, 0, NULL) == PAWL_OK);

  pawl_counter counter;
  CHECK(pawl_counter_init(&counter, 16, 32768) == PAWL_OK);
  const uint64_t start = pawl_counter_now_ns(&counter, read_ticks);
  ticks += 32768;
  CHECK(pawl_counter_now_ns(&counter, read_ticks) - start == PAWL_SECOND);

  unsigned char saved[PAWL_SAVED_SIZE];
  CHECK(pawl_limiter_init(limiter, sizeof limiter, &quotas[0], 0) == PAWL_OK);
  CHECK(pawl_limiter_save(limiter, 0, saved, sizeof saved) == PAWL_OK);
  CHECK(pawl_limiter_restore(limiter, saved, sizeof saved, 0, 0) == PAWL_OK);

#if __STDC_HOSTED__
  CHECK(pawl_table_wait(table, "key", 3, 1, PAWL_FOREVER) == PAWL_LIMITED);
  CHECK(pawl_limiter_init(limiter, sizeof limiter, &quotas[3], pawl_now_ns()) == PAWL_OK);
  for (int call = 0; call < 3; call++) CHECK(pawl_limiter_wait(limiter, 2, PAWL_FOREVER) == PAWL_OK);

  pawl_mapping mapping;
  unlink("build/test-c/headers.state");
  CHECK(pawl_limiter_shared(&mapping, "", &quotas[0]) == PAWL_ERR_SYSTEM);
  CHECK(pawl_limiter_shared(&mapping, "build/test-c/headers.state", &quotas[0]) == PAWL_OK);
  CHECK(pawl_limiter_try_acquire_now(mapping.limiter, 2, NULL) == PAWL_OK);
  CHECK(pawl_unmap(&mapping) == PAWL_OK);
#endif
  return 0;
}

#if __STDC_HOSTED__
#include <stdio.h>

int main(void) {
  const int line = first_failure(3);
  if (line) fprintf(stderr, "%s:%d: failed\n", __FILE__, line);
  return line != 0;
}
#endif
