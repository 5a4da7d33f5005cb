// Bad input is an error that names its cause, changes no state, and writes no output.

#include <pawl.h>
#include <stdio.h>
#include <string.h>

// All that any call here could write to.
static struct {
  pawl_limiter limiter, other;
  pawl_bare bare;
  pawl_bare_quota prepared;
  pawl_permits permits;
  pawl_quota quota;
  pawl_decision decision;
  pawl_reservation reservation;
  pawl_balance balance;
  pawl_usage usage;
  uint64_t granted;
  pawl_table table[PAWL_COUNT(pawl_table, PAWL_TABLE_SIZE(8, 1, 0))];
  pawl_limiter log[PAWL_COUNT(pawl_limiter, PAWL_SLIDING_WINDOW_SIZE(4))];
  pawl_occupancy load;
  size_t progress;
  uint32_t overflows;
} m, before;

static const pawl_quota good = PAWL_QUOTA_TOKEN_BUCKET(10, PAWL_SECOND, 5);
static const pawl_quota sliding = PAWL_QUOTA_SLIDING_WINDOW(4, PAWL_SECOND);
static const pawl_table_config config = {PAWL_QUOTA_TOKEN_BUCKET(10, PAWL_SECOND, 5), 8, 1, 0, {1, 2}, 0};
static unsigned checks, failures;

static void check(pawl_status want, pawl_status got, const char *call, int line) {
  int changed = want < 0 && memcmp(&m, &before, sizeof m) != 0;
  checks++;
  if (got == want && !changed) return;
  failures++;
  fprintf(stderr, "%s:%d: %s: want %d, got %d%s\n", __FILE__, line, call, want, got, changed ? ", and it wrote" : "");
}

#define EXPECT(want, call) (memcpy(&before, &m, sizeof m), check(want, call, #call, __LINE__))

static void *misaligned(const void *pointer) { return (void *)((uintptr_t)pointer + 1); }
static void *null(const void *pointer) { return (void)pointer, NULL; }

// Leaves everything partly used, so that a call which went through would show.
static void set_up(void) {
  memset(&m, 0x5A, sizeof m);
  memset(&m.bare, 0, sizeof m.bare);
  EXPECT(PAWL_OK, pawl_limiter_init(&m.limiter, pawl_limiter_size(&good), &good, 0));
  EXPECT(PAWL_OK, pawl_limiter_reserve(&m.limiter, 2, 0, 0, &m.reservation, NULL));
  EXPECT(PAWL_OK, pawl_bare_quota_init(&m.prepared, &good, 0));
  EXPECT(PAWL_OK, pawl_bare_charge(&m.bare, &m.prepared, 2, 0));
  EXPECT(PAWL_OK, pawl_permits_init(&m.permits, 5));
  EXPECT(PAWL_OK, pawl_permits_try_acquire(&m.permits, 2));
  m.progress = 0;
  EXPECT(PAWL_OK, pawl_table_init(m.table, sizeof m.table, &config, 0));
  EXPECT(PAWL_OK, pawl_table_try_acquire(m.table, "k", 1, 2, 0, NULL));
  EXPECT(PAWL_OK, pawl_limiter_init(m.log, PAWL_SLIDING_WINDOW_SIZE(4), &sliding, 0));
}

// The first claim is good, so a call that went half way would show.
static pawl_status claim_second(pawl_claim second) {
  pawl_claim claims[] = {{.limiter = m.log, .n = 1}, second};
  return pawl_try_acquire_all(claims, 2, 0, NULL, &m.decision);
}

static void every_key_call(pawl_status want, pawl_table *table, const void *key, size_t length) {
  EXPECT(want, pawl_table_try_acquire(table, key, length, 1, 0, NULL));
  EXPECT(want, pawl_table_try_acquire(table, key, length, 1, 0, &m.decision));
  EXPECT(want, pawl_table_acquire_up_to(table, key, length, 1, 0, &m.granted, &m.decision));
  EXPECT(want, pawl_table_peek(table, key, length, 1, 0, &m.decision));
  EXPECT(want, pawl_table_reserve(table, key, length, 1, 0, 0, &m.reservation, &m.decision));
  EXPECT(want, pawl_table_forecast(table, key, length, 1, 0, 0, &m.granted, &m.decision));
  EXPECT(want, pawl_table_peek_behind(table, key, length, 1, 1, 0, &m.decision));
  EXPECT(want, pawl_table_cancel(table, key, length, &m.reservation, 0));
  EXPECT(want, pawl_table_refund(table, key, length, 1, 0, 0));
  EXPECT(want, pawl_table_charge(table, key, length, 1, 0));
  EXPECT(want, pawl_table_balance(table, key, length, 0, &m.balance));
  EXPECT(want, pawl_table_release(table, key, length, 1));
  EXPECT(want, pawl_table_reset(table, key, length, 0));
  EXPECT(want, pawl_table_key_quota(table, key, length, &m.quota));
  EXPECT(want, pawl_table_add(table, key, length, &good, 0));
  EXPECT(want, pawl_table_add_slice(table, key, length, &good, 0, &m.progress));
  EXPECT(want, pawl_table_set(table, key, length, &good, 0));
  EXPECT(want, pawl_table_del(table, key, length));
  EXPECT(want, pawl_table_remove_rule(table, key, length, 0));
  EXPECT(want, pawl_table_remove_rule_slice(table, key, length, 0, &m.progress));
  EXPECT(want, pawl_table_overflows(table, key, length, 0, &m.overflows));
  EXPECT(want, claim_second((pawl_claim){.table = table, .key = key, .key_len = length, .n = 1}));
}

static void every_table_call(pawl_status want, pawl_table *table) {
  every_key_call(want, table, "k", 1);
  EXPECT(want, pawl_table_attach(table, sizeof m.other));
  EXPECT(want, pawl_table_quota(table, &m.quota));
  EXPECT(want, pawl_table_set_quota(table, &good, 0));
  EXPECT(want, pawl_table_set_quota_slice(table, &good, 0, &m.progress));
  EXPECT(want, pawl_table_set_quota_keeping_usage(table, &good, 0));
  EXPECT(want, pawl_table_set_quota_keeping_usage_slice(table, &good, 0, &m.progress));
  EXPECT(want, pawl_table_reset_all(table, 0));
  EXPECT(want, pawl_table_reset_all_slice(table, 0, &m.progress));
  EXPECT(want, pawl_table_set_date(table, 0, 0));
  EXPECT(want, pawl_table_recover(table, 0));
  EXPECT(want, pawl_table_recover_slice(table, 0, &m.progress));
  EXPECT(want, pawl_table_usage(table, 0, &m.load));
}

static void every_config_call(pawl_status want, pawl_table *table, size_t size, const pawl_table_config *asked) {
  EXPECT(want, pawl_table_init(table, size, asked, 0));
  EXPECT(want, pawl_table_open(table, size, asked, 0));
}

static void every_limiter_call(pawl_status want, pawl_limiter *limiter) {
  EXPECT(want, pawl_limiter_attach(limiter, sizeof *limiter));
  EXPECT(want, claim_second((pawl_claim){.limiter = limiter, .n = 1}));
  EXPECT(want, pawl_limiter_try_acquire(limiter, 1, 0, NULL));
  EXPECT(want, pawl_limiter_try_acquire(limiter, 1, 0, &m.decision));
  EXPECT(want, pawl_limiter_acquire_up_to(limiter, 1, 0, &m.granted, &m.decision));
  EXPECT(want, pawl_limiter_peek(limiter, 1, 0, &m.decision));
  EXPECT(want, pawl_limiter_reserve(limiter, 1, 0, 0, &m.reservation, &m.decision));
  EXPECT(want, pawl_limiter_forecast(limiter, 1, 0, 0, &m.granted, &m.decision));
  EXPECT(want, pawl_limiter_cancel(limiter, &m.reservation, 0));
  EXPECT(want, pawl_limiter_refund(limiter, 1, 0, 0));
  EXPECT(want, pawl_limiter_charge(limiter, 1, 0));
  EXPECT(want, pawl_limiter_balance(limiter, 0, &m.balance));
  EXPECT(want, pawl_limiter_quota(limiter, &m.quota));
  EXPECT(want, pawl_limiter_set_quota(limiter, &good, 0));
  EXPECT(want, pawl_limiter_set_quota_slice(limiter, &good, 0, &m.progress));
  EXPECT(want, pawl_limiter_reset(limiter, 0));
  EXPECT(want, pawl_limiter_set_date(limiter, 0, 0));
  EXPECT(want, pawl_limiter_recover(limiter));
}

static void every_bare_call(pawl_status want, pawl_bare *bare, const pawl_bare_quota *quota) {
  EXPECT(want, pawl_bare_try_acquire(bare, quota, 1, 0, &m.decision));
  EXPECT(want, pawl_bare_acquire_up_to(bare, quota, 1, 0, &m.granted, &m.decision));
  EXPECT(want, pawl_bare_peek(bare, quota, 1, 0, &m.decision));
  EXPECT(want, pawl_bare_reserve(bare, quota, 1, 0, 0, &m.reservation, &m.decision));
  EXPECT(want, pawl_bare_refund(bare, quota, 1, 0));
  EXPECT(want, pawl_bare_charge(bare, quota, 1, 0));
  EXPECT(want, pawl_bare_balance(bare, quota, 0, &m.balance));
  EXPECT(want, pawl_bare_reset(bare, quota));
}

static void every_permits_call(pawl_status want, pawl_permits *permits) {
  EXPECT(want, claim_second((pawl_claim){.permits = permits, .n = 1}));
  EXPECT(want, pawl_permits_try_acquire(permits, 1));
  EXPECT(want, pawl_permits_release(permits, 1));
  EXPECT(want, pawl_permits_set_limit(permits, 1));
  EXPECT(want, pawl_permits_usage(permits, &m.usage));
}

static void every_quota_call(pawl_status want, const pawl_quota *quota) {
  EXPECT(want, pawl_limiter_open(&m.limiter, sizeof m.limiter, quota, 0));
  EXPECT(want, pawl_table_set_quota(m.table, quota, 0));
  EXPECT(want, pawl_table_set_quota_slice(m.table, quota, 0, &m.progress));
  EXPECT(want, pawl_table_set_quota_keeping_usage(m.table, quota, 0));
  EXPECT(want, pawl_table_add(m.table, "k", 1, quota, 0));
  EXPECT(want, pawl_table_set(m.table, "k", 1, quota, 0));
  EXPECT(want, pawl_limiter_init(&m.limiter, sizeof m.limiter, quota, 0));
  EXPECT(want, pawl_limiter_set_quota(&m.limiter, quota, 0));
  EXPECT(want, pawl_limiter_set_quota_slice(&m.limiter, quota, 0, &m.progress));
  EXPECT(want, pawl_table_add_slice(m.table, "k", 1, quota, 0, &m.progress));
  EXPECT(want, pawl_bare_quota_init(&m.prepared, quota, 0));
}

static void every_required_pointer(pawl_status want, void *(*spoil)(const void *)) {
  every_limiter_call(want, spoil(&m.limiter));
  every_bare_call(want, spoil(&m.bare), &m.prepared);
  every_bare_call(want, &m.bare, spoil(&m.prepared));
  every_permits_call(want, spoil(&m.permits));
  every_quota_call(want, spoil(&good));
  every_table_call(want, spoil(m.table));
  every_config_call(want, spoil(m.table), sizeof m.table, &config);
  every_config_call(want, m.table, sizeof m.table, spoil(&config));
  EXPECT(want, pawl_limiter_open(spoil(&m.limiter), sizeof m.limiter, &good, 0));
  EXPECT(want, pawl_permits_open(spoil(&m.permits), 5));
  EXPECT(want, pawl_table_acquire_up_to(m.table, "k", 1, 1, 0, spoil(&m.granted), &m.decision));
  EXPECT(want, pawl_table_reserve(m.table, "k", 1, 1, 0, 0, spoil(&m.reservation), &m.decision));
  EXPECT(want, pawl_table_cancel(m.table, "k", 1, spoil(&m.reservation), 0));
  EXPECT(want, pawl_table_balance(m.table, "k", 1, 0, spoil(&m.balance)));
  EXPECT(want, pawl_table_key_quota(m.table, "k", 1, spoil(&m.quota)));
  EXPECT(want, pawl_table_quota(m.table, spoil(&m.quota)));
  EXPECT(want, pawl_table_set_quota_slice(m.table, &good, 0, spoil(&m.progress)));
  EXPECT(want, pawl_table_recover_slice(m.table, 0, spoil(&m.progress)));
  EXPECT(want, pawl_table_add_slice(m.table, "k", 1, &good, 0, spoil(&m.progress)));
  EXPECT(want, pawl_limiter_set_quota_slice(&m.limiter, &good, 0, spoil(&m.progress)));
  EXPECT(want, pawl_table_usage(m.table, 0, spoil(&m.load)));
  EXPECT(want, pawl_table_overflows(m.table, "k", 1, 0, spoil(&m.overflows)));
  EXPECT(want, pawl_table_reset_all_slice(m.table, 0, spoil(&m.progress)));
  EXPECT(want, pawl_file_open(&m.other, sizeof m.other, spoil(&(pawl_file_request){0}), &(pawl_file_extent){0}));
  EXPECT(want, pawl_try_acquire_all(spoil(&(pawl_claim){.limiter = m.log, .n = 1}), 1, 0, NULL, &m.decision));
  EXPECT(want, pawl_limiter_init(spoil(&m.limiter), sizeof m.limiter, &good, 0));
  EXPECT(want, pawl_bare_quota_init(spoil(&m.prepared), &good, 0));
  EXPECT(want, pawl_permits_init(spoil(&m.permits), 1));
  EXPECT(want, pawl_limiter_acquire_up_to(&m.limiter, 1, 0, spoil(&m.granted), &m.decision));
  EXPECT(want, pawl_limiter_reserve(&m.limiter, 1, 0, 0, spoil(&m.reservation), &m.decision));
  EXPECT(want, pawl_limiter_cancel(&m.limiter, spoil(&m.reservation), 0));
  EXPECT(want, pawl_limiter_balance(&m.limiter, 0, spoil(&m.balance)));
  EXPECT(want, pawl_limiter_quota(&m.limiter, spoil(&m.quota)));
  EXPECT(want, pawl_bare_acquire_up_to(&m.bare, &m.prepared, 1, 0, spoil(&m.granted), &m.decision));
  EXPECT(want, pawl_bare_reserve(&m.bare, &m.prepared, 1, 0, 0, spoil(&m.reservation), &m.decision));
  EXPECT(want, pawl_bare_balance(&m.bare, &m.prepared, 0, spoil(&m.balance)));
  EXPECT(want, pawl_permits_usage(&m.permits, spoil(&m.usage)));
}

static void bad_pointers(void) {
  every_required_pointer(PAWL_ERR_NULL, null);
  every_required_pointer(PAWL_ERR_MISALIGNED, misaligned);
  EXPECT(PAWL_ERR_MISALIGNED, pawl_limiter_try_acquire(&m.limiter, 1, 0, misaligned(&m.decision)));
  EXPECT(PAWL_ERR_MISALIGNED, pawl_bare_try_acquire(&m.bare, &m.prepared, 1, 0, misaligned(&m.decision)));
  EXPECT(PAWL_ERR_TOO_SMALL, pawl_limiter_init(&m.limiter, sizeof m.limiter - 1, &good, 0));
  EXPECT(PAWL_ERR_TOO_SMALL, pawl_limiter_init(&m.limiter, 0, &good, 0));
  EXPECT(0, (pawl_status)pawl_limiter_size(NULL));
}

static void bad_numbers(void) {
  const uint64_t over = (UINT64_C(1) << 60) + 1;
  every_quota_call(PAWL_ERR_ALGORITHM, &(pawl_quota){.algorithm = 256, .limit = 1, .period_ns = 1});
  every_quota_call(PAWL_ERR_ALGORITHM, &(pawl_quota){.limit = 1, .period_ns = 1, .flags = 0xFF});
  EXPECT(PAWL_ERR_ALIGNMENT, pawl_limiter_init(&m.other, sizeof m.other, &(pawl_quota)PAWL_QUOTA_ALIGNED_WINDOW(1, 1, 5), 0));
  every_quota_call(PAWL_ERR_PERIOD, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(1, 0, 0));
  every_quota_call(PAWL_ERR_RATE, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(100 * PAWL_SECOND + 1, PAWL_SECOND, 0));
  every_quota_call(PAWL_ERR_BURST, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(1, 1, over));
  every_quota_call(PAWL_ERR_LIMIT, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(over, UINT64_MAX, 1));
  EXPECT(PAWL_ERR_RANGE, pawl_limiter_try_acquire(&m.limiter, 1, UINT64_MAX, &m.decision));
  EXPECT(PAWL_ERR_NOT_HELD, pawl_permits_release(&m.permits, 3));
}

static void other_as_every_kind(pawl_status want) {
  every_limiter_call(want, &m.other);
  every_table_call(want, (pawl_table *)&m.other);
  every_bare_call(want, &m.bare, (pawl_bare_quota *)&m.other);
  every_permits_call(want, (pawl_permits *)&m.other);
}

static void bad_memory(void) {
  memset(&m.other, 0, sizeof m.other);
  other_as_every_kind(PAWL_ERR_UNINITIALIZED);
  memset(&m.other, 0xFF, sizeof m.other);
  other_as_every_kind(PAWL_ERR_UNINITIALIZED);
  m.other = m.limiter;
  m.other.opaque[0] += UINT64_C(1) << 32;  // The layout version follows the four letters of the magic number.
  other_as_every_kind(PAWL_ERR_VERSION);
  memcpy(&m.other, &m.permits, sizeof m.permits);
  every_limiter_call(PAWL_ERR_MISMATCH, &m.other);
  every_bare_call(PAWL_ERR_MISMATCH, &m.bare, (pawl_bare_quota *)&m.limiter);
  every_permits_call(PAWL_ERR_MISMATCH, (pawl_permits *)&m.limiter);
}

static void bad_tables(void) {
  static const char long_key[PAWL_MAX_KEY_LEN + 1];
  every_key_call(PAWL_ERR_NULL, m.table, NULL, 1);
  every_key_call(PAWL_ERR_KEY_TOO_LONG, m.table, long_key, sizeof long_key);
  every_key_call(PAWL_ERR_KEY_TOO_LONG, m.table, long_key, SIZE_MAX);
  EXPECT(PAWL_OK, pawl_table_peek(m.table, long_key, PAWL_MAX_KEY_LEN, 1, 0, NULL));
  EXPECT(PAWL_OK, pawl_table_peek(m.table, NULL, 0, 1, 0, NULL));
  every_table_call(PAWL_ERR_MISMATCH, (pawl_table *)&m.limiter);
  every_limiter_call(PAWL_ERR_MISMATCH, (pawl_limiter *)m.table);
  every_config_call(PAWL_ERR_TOO_SMALL, m.table, sizeof m.table - 1, &config);
  every_config_call(PAWL_ERR_TOO_SMALL, m.table, 0, &config);
  every_config_call(PAWL_ERR_SEED, m.table, sizeof m.table, &(pawl_table_config){good, 8, 1, 0, {0, 0}, 0});
  every_config_call(PAWL_ERR_TOO_LARGE, m.table, sizeof m.table, &(pawl_table_config){good, UINT64_MAX, 1, 0, {1, 2}, 0});
  EXPECT(PAWL_ERR_TOO_SMALL, pawl_table_attach(m.table, sizeof m.table - 1));
  EXPECT(PAWL_ERR_TOO_SMALL, pawl_limiter_attach(m.log, PAWL_SLIDING_WINDOW_SIZE(4) - 1));
  EXPECT(PAWL_ERR_TOO_SMALL, pawl_limiter_init(m.log, PAWL_SLIDING_WINDOW_SIZE(4) - 1, &sliding, 0));
}

static void other_configurations(void) {
  const pawl_quota faster = PAWL_QUOTA_TOKEN_BUCKET(11, PAWL_SECOND, 5);
  const pawl_table_config others[] = {{faster, 8, 1, 0, {1, 2}, 0}, {good, 7, 1, 0, {1, 2}, 0}, {good, 8, 0, 0, {1, 2}, 0}};
  for (size_t i = 0; i < 3; i++) EXPECT(PAWL_ERR_MISMATCH, pawl_table_open(m.table, sizeof m.table, &others[i], 0));
  EXPECT(PAWL_ERR_MISMATCH, pawl_limiter_open(&m.limiter, sizeof m.limiter, &faster, 0));
  EXPECT(PAWL_ERR_MISMATCH, pawl_permits_open(&m.permits, 6));
  EXPECT(PAWL_OK, pawl_table_open(m.table, sizeof m.table, &(pawl_table_config){good, 8, 1, 0, {3, 4}, 0}, 0));
  EXPECT(PAWL_LIMITED, pawl_table_peek(m.table, "k", 1, 4, 0, NULL));
}

static void bad_claims(void) {
  pawl_claim claims[PAWL_MAX_CLAIMS + 1];
  for (size_t i = 0; i <= PAWL_MAX_CLAIMS; i++) claims[i] = (pawl_claim){.limiter = m.log, .n = i == 0};
  EXPECT(PAWL_ERR_TOO_MANY_CLAIMS, pawl_try_acquire_all(claims, PAWL_MAX_CLAIMS + 1, 0, NULL, &m.decision));
  EXPECT(PAWL_ERR_MISMATCH, claim_second((pawl_claim){.limiter = &m.limiter, .table = m.table, .n = 1}));
  EXPECT(PAWL_OK, pawl_try_acquire_all(claims, PAWL_MAX_CLAIMS, 0, NULL, NULL));
  EXPECT(PAWL_OK, pawl_try_acquire_all(NULL, 0, 0, NULL, NULL));
}

static void size_macros(void) {
  for (uint64_t n = 0; n < 40; n++) {
    pawl_table_config buckets = {good, n * n, n, 0, {1, 2}, 0}, logs = {sliding, n, n / 3, n + 4, {1, 2}, 0};
    EXPECT(1, pawl_table_size(&buckets) == PAWL_TABLE_SIZE(n * n, n, 0));
    EXPECT(1, pawl_table_size(&logs) == PAWL_TABLE_SIZE(n, n / 3, n + 4));
    pawl_table_config counters = {PAWL_QUOTA_SLIDING_COUNTER(n, 1), n + 1, 0, 0, {1, 2}, n * n + 1};
    EXPECT(1, pawl_table_size(&counters) == PAWL_TABLE_SIZE(n + 1, 0, PAWL_COUNTER_LOG) + PAWL_OVERFLOW_SIZE(n * n + 1));
    EXPECT(1, pawl_limiter_size(&counters.quota) == PAWL_SLIDING_COUNTER_SIZE);
    EXPECT(1, pawl_limiter_size(&(pawl_quota)PAWL_QUOTA_SLIDING_WINDOW(n, 1)) == PAWL_SLIDING_WINDOW_SIZE(n));
  }
  EXPECT(1, pawl_table_size(NULL) == 0);
}

static void dead_setter(void) {
  m.limiter.opaque[2] = 1;  // The setters' lock, as one that died leaves it.
  EXPECT(PAWL_ERR_BUSY, pawl_limiter_set_quota(&m.limiter, &good, 0));
  EXPECT(PAWL_ERR_BUSY, pawl_limiter_reset(&m.limiter, 0));
  EXPECT(PAWL_OK, pawl_limiter_try_acquire(&m.limiter, 3, 0, NULL));
  EXPECT(PAWL_OK, pawl_limiter_recover(&m.limiter));
  EXPECT(PAWL_OK, pawl_limiter_set_quota(&m.limiter, &good, 0));
  EXPECT(PAWL_LIMITED, pawl_limiter_try_acquire(&m.limiter, 1, 0, NULL));
}

int main(void) {
  set_up();
  bad_pointers();
  bad_numbers();
  bad_memory();
  bad_tables();
  other_configurations();
  bad_claims();
  size_macros();
  dead_setter();
  printf("bad input: %u checks, %u failed\n", checks, failures);
  return failures != 0;
}
