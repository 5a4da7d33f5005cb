// The subjects written in C. The linker keeps only the one that an image names.
#include "pawl_firmware.h"
#include "subject.h"

PAWL_SINGLE_CORE();

moment now;

#define WINDOW_NS (BURST * PAWL_SECOND / RATE)
static const pawl_quota bucket_quota = PAWL_QUOTA_TOKEN_BUCKET(RATE, PAWL_SECOND, BURST);

static size_t size_if(pawl_status status, size_t size) { return status == PAWL_OK ? size : 0; }

// The empty program, whose flash is taken off the others'.
size_t empty_start(void) { return 0; }
bool empty_decide(uint32_t n) { return n; }

static pawl_bare bare;
static pawl_bare_quota prepared;
size_t bare_start(void) { return size_if(pawl_bare_quota_init(&prepared, &bucket_quota, now.ns), sizeof bare); }
bool bare_decide(uint32_t n) { return pawl_bare_try_acquire(&bare, &prepared, n, now.ns, NULL) == PAWL_OK; }

static pawl_limiter limiter[PAWL_COUNT(pawl_limiter, PAWL_SLIDING_WINDOW_SIZE(BURST))];
static size_t start(const pawl_quota *quota, size_t size) {
  return size_if(pawl_limiter_init(limiter, size, quota, now.ns), size);
}

size_t bucket_start(void) { return start(&bucket_quota, sizeof(pawl_limiter)); }
bool bucket_decide(uint32_t n) { return pawl_limiter_try_acquire(limiter, n, now.ns, NULL) == PAWL_OK; }

size_t fixed_start(void) {
  static const pawl_quota quota = PAWL_QUOTA_FIXED_WINDOW(BURST, WINDOW_NS);
  return start(&quota, sizeof(pawl_limiter));
}
bool fixed_decide(uint32_t n) __attribute__((alias("bucket_decide")));

size_t sliding_start(void) {
  static const pawl_quota quota = PAWL_QUOTA_SLIDING_WINDOW(BURST, WINDOW_NS);
  return start(&quota, PAWL_SLIDING_WINDOW_SIZE(BURST));
}
bool sliding_decide(uint32_t n) __attribute__((alias("bucket_decide")));

static pawl_permits permits;
size_t permits_start(void) { return size_if(pawl_permits_init(&permits, BURST), sizeof permits); }
bool permits_decide(uint32_t n) { return pawl_permits_try_acquire(&permits, n) == PAWL_OK; }

enum { KEYS = 16 };
static pawl_table table[PAWL_COUNT(pawl_table, PAWL_TABLE_SIZE(KEYS, 0, 0))];
size_t table_start(void) {
  static const pawl_table_config config = {PAWL_QUOTA_TOKEN_BUCKET(RATE, PAWL_SECOND, BURST), KEYS, 0, 0, {1, 2}, 0};
  return size_if(pawl_table_init(table, sizeof table, &config, now.ns), sizeof table);
}
bool table_decide(uint32_t n) { return pawl_table_try_acquire(table, "peer", 4, n, now.ns, NULL) == PAWL_OK; }
