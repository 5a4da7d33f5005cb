// The manual's C, as a user's program. Each part asserts what its page says.
#undef NDEBUG
#include <assert.h>
#include <pawl_posix.h>
#include <stdbool.h>
#include <stdlib.h>

static void first_limiter(void) {
  static pawl_limiter api;
  const pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(10, PAWL_MINUTE, 0);
  if (pawl_limiter_init(&api, sizeof api, &quota, pawl_now_ns()) != PAWL_OK) abort();

  bool admitted = pawl_limiter_try_acquire_now(&api, 1, NULL) == PAWL_OK;
  assert(admitted && pawl_limiter_try_acquire_now(&api, 9, NULL) == PAWL_OK);
  assert(pawl_limiter_try_acquire_now(&api, 1, NULL) == PAWL_LIMITED);
}

static void keys(void) {
  pawl_table_config config = {
      .quota = PAWL_QUOTA_SLIDING_WINDOW(5, 15 * PAWL_MINUTE), .keys = 10000, .overflow = PAWL_DEFAULT_OVERFLOW};
  if (pawl_random_seed(config.seed) != PAWL_OK) abort();
  size_t size = pawl_table_size(&config);
  pawl_table *logins = malloc(size);
  if (pawl_table_init(logins, size, &config, pawl_now_ns()) != PAWL_OK) abort();

  pawl_decision decision;
  pawl_status status = pawl_table_try_acquire_now(logins, "ada", 3, 1, &decision);
  assert(status == PAWL_OK && decision.remaining == 4);
  free(logins);
}

static void bare_buckets(void) {
  static pawl_bare_quota per_peer;
  const pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(1, PAWL_SECOND, 0);
  if (pawl_bare_quota_init(&per_peer, &quota, 0) != PAWL_OK) abort();

  static struct { int socket; pawl_bare pings; } peers[100];  // zeros are full buckets
  assert(pawl_bare_try_acquire(&peers[7].pings, &per_peer, 1, 0, NULL) == PAWL_OK);
  assert(pawl_bare_try_acquire(&peers[7].pings, &per_peer, 1, PAWL_SECOND / 2, NULL) == PAWL_LIMITED);
}

int main(void) {
  assert(sizeof(pawl_limiter) == 368 && sizeof(pawl_bare) == 8 && sizeof(pawl_permits) == 16 && PAWL_SAVED_SIZE == 28);
  first_limiter();
  keys();
  bare_buckets();
  return 0;
}
