// Floods, plans and wrong times, through the C ABI.

#include <pawl_posix.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(fact) ((fact) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #fact), exit(1)))
#define OK(call) CHECK((call) == PAWL_OK)

// 14:20 UTC on Tuesday 9 February 2027.
static const uint64_t AFTERNOON = 1802182800 * PAWL_SECOND;

static pawl_table *table_of(pawl_quota quota, uint64_t keys, uint64_t overflow) {
  const pawl_table_config config = {.quota = quota, .keys = keys, .rules = 10, .seed = {1, 2}, .overflow = overflow};
  const size_t size = pawl_table_size(&config);
  pawl_table *table = malloc(size);
  OK(pawl_table_init(table, size, &config, 0));
  return table;
}

static pawl_status take(pawl_table *table, uint64_t key, uint64_t n, uint64_t now) {
  return pawl_table_try_acquire(table, &key, sizeof key, n, now, NULL);
}

static pawl_decision peek(const pawl_table *table, uint64_t key, uint64_t now) {
  pawl_decision decision;
  OK(pawl_table_peek(table, &key, sizeof key, 0, now, &decision));
  return decision;
}

static void a_flood_locks_nobody_out(uint64_t overflow) {
  const pawl_quota logins = PAWL_QUOTA_SLIDING_WINDOW(5, 15 * PAWL_MINUTE);
  pawl_table *table = table_of(logins, 10000, overflow);
  uint64_t key = 0, admitted = 0;
  while (key < 100000) take(table, key++, 1, 0);
  while (key < 101000) admitted += take(table, key++, 1, 0) == PAWL_OK;

  uint32_t overflows;
  pawl_occupancy usage;
  OK(pawl_table_overflows(table, &key, sizeof key, 0, &overflows));
  OK(pawl_table_usage(table, 0, &usage));
  CHECK(overflows == 1 && usage.cells == overflow);
  if (overflow == 0) {
    CHECK(admitted == 0 && take(table, key, 1, 0) == PAWL_ERR_FULL);
  } else {
    CHECK(admitted >= 995 && usage.overflowed > 80000 && usage.busy_cells > 50000);
    for (uint64_t rule = key; rule < key + 10; rule++) OK(pawl_table_add(table, &rule, sizeof rule, &logins, 0));
  }
  free(table);
}

static void a_counter_settles_an_estimate_by_key(void) {
  pawl_table *table = table_of((pawl_quota)PAWL_QUOTA_SLIDING_COUNTER(2000000, PAWL_MINUTE), 8, 0);
  const uint64_t key = 1;
  OK(take(table, key, 1500000, 0));
  OK(pawl_table_refund(table, &key, sizeof key, 1000000, 0, 10 * PAWL_SECOND));
  CHECK(peek(table, key, PAWL_MINUTE).remaining == 1500000);
  CHECK(peek(table, key, PAWL_MINUTE + PAWL_MINUTE / 16).remaining == 2000000);
  free(table);
}

static void plans_keep_what_was_used(void) {
  const pawl_quota small = PAWL_QUOTA_TOKEN_BUCKET(30, PAWL_DAY, 0), large = PAWL_QUOTA_TOKEN_BUCKET(5000, PAWL_DAY, 0);
  const pawl_quota unlimited = PAWL_QUOTA_UNLIMITED;
  pawl_table *table = table_of(small, 8, 0);
  const uint64_t key = 1;
  OK(take(table, key, 4, 0));
  OK(pawl_table_add(table, &key, sizeof key, &large, 0));
  CHECK(peek(table, key, 0).remaining == 4996);
  OK(pawl_table_remove_rule(table, &key, sizeof key, 0));
  CHECK(peek(table, key, 0).remaining == 26);
  OK(pawl_table_set_quota_keeping_usage(table, &large, 0));
  CHECK(peek(table, key, 0).remaining == 4996);
  OK(pawl_table_add(table, &key, sizeof key, &unlimited, 0));
  OK(take(table, key, UINT64_MAX, 0));

  OK(pawl_table_set_quota(table, &small, 1000 * PAWL_DAY));
  OK(take(table, 2, 30, 0));
  OK(pawl_table_reset_all(table, 0));
  OK(take(table, 2, 30, 0));
  CHECK(peek(table, 2, PAWL_DAY).remaining == 30);
  free(table);
}

static void windows_follow_the_calendar(void) {
  const pawl_quota monthly = PAWL_QUOTA_FIXED_WINDOW(100, PAWL_MONTH);
  pawl_table *table = table_of((pawl_quota)PAWL_QUOTA_ALIGNED_WINDOW(10, PAWL_DAY, 3600), 8, 0);
  const uint64_t key = 1, until_midnight = 8 * PAWL_HOUR + 40 * PAWL_MINUTE;
  CHECK(take(table, key, 1, 0) == PAWL_ERR_NO_DATE);
  OK(pawl_table_set_date(table, AFTERNOON, 0));
  OK(take(table, key, 1, 0));
  CHECK(peek(table, key, 0).reset_after_ns == until_midnight);
  OK(pawl_table_add(table, &key, sizeof key, &monthly, 0));
  CHECK(peek(table, key, 0).reset_after_ns == 19 * PAWL_DAY + until_midnight);
  free(table);

  // The calls that read the clock find the date themselves, with an output or without.
  for (int wanted = 0; wanted < 2; wanted++) {
    pawl_limiter limiter;
    pawl_decision decision;
    OK(pawl_limiter_init(&limiter, sizeof limiter, &monthly, pawl_now_ns()));
    OK(pawl_limiter_try_acquire_now(&limiter, 1, wanted ? &decision : NULL));
  }
}

static void a_quota_survives_its_text(void) {
  const pawl_quota quota = PAWL_QUOTA_ALIGNED_WINDOW(1000, PAWL_MONTH, -8 * 3600);
  char text[PAWL_MAX_TEXT_LEN];
  size_t length = sizeof text;
  pawl_quota read;
  OK(pawl_quota_format(&quota, 1, text, &length));
  OK(pawl_quota_parse(PAWL_ANY_ALGORITHM, text, length, &read, NULL));
  CHECK(read.algorithm == quota.algorithm && read.limit == 1000 && read.period_ns == PAWL_MONTH);
  CHECK(read.utc_offset_s == quota.utc_offset_s && read.flags == quota.flags);
}

int main(void) {
  a_flood_locks_nobody_out(PAWL_DEFAULT_OVERFLOW);
  a_flood_locks_nobody_out(0);
  a_counter_settles_an_estimate_by_key();
  plans_keep_what_was_used();
  windows_follow_the_calendar();
  a_quota_survives_its_text();
  puts("plans: passed");
}
