// Two nested interrupts race the main loop, at periods that change every time: a fixed period can miss a deadlock.
//
// A race has rounds. Each starts with everything refilled and time standing still, and ends when the main loop is
// refused. By then the three contexts together must have been granted exactly the limit.
#include <string.h>

#include "check.h"

enum { ROUNDS = 400, LIMIT = 6, KEYS = 2, RULES = 2 * KEYS, ENOUGH = 20 };
typedef enum { MAIN, LOW, HIGH, CONTEXTS } context;
typedef enum { BARE, LIMITER, PERMITS, TABLE, COUNTER } subject;
typedef enum { STEADY, NEW_QUOTAS, NEW_RULES } changes;

static const struct race {
  const char *name;
  subject subject;
  uint32_t algorithm;
  changes changes;
} races[] = {
    {"bare bucket", BARE, PAWL_TOKEN_BUCKET, STEADY},
    {"bucket", LIMITER, PAWL_TOKEN_BUCKET, STEADY},
    {"fixed window", LIMITER, PAWL_FIXED_WINDOW, STEADY},
    {"sliding window", LIMITER, PAWL_SLIDING_WINDOW, STEADY},
    {"permits", PERMITS, PAWL_PERMITS, STEADY},
    {"bucket, new quotas", LIMITER, PAWL_TOKEN_BUCKET, NEW_QUOTAS},
    {"fixed window, new quotas", LIMITER, PAWL_FIXED_WINDOW, NEW_QUOTAS},
    {"sliding window, new quotas", LIMITER, PAWL_SLIDING_WINDOW, NEW_QUOTAS},
    {"table of buckets", TABLE, PAWL_TOKEN_BUCKET, STEADY},
    {"table of fixed windows", TABLE, PAWL_FIXED_WINDOW, STEADY},
    {"table of sliding windows", TABLE, PAWL_SLIDING_WINDOW, STEADY},
    {"table of permits", TABLE, PAWL_PERMITS, STEADY},
    {"table of buckets, new quotas", TABLE, PAWL_TOKEN_BUCKET, NEW_QUOTAS},
    {"table of fixed windows, new quotas", TABLE, PAWL_FIXED_WINDOW, NEW_QUOTAS},
    {"table of sliding windows, new quotas", TABLE, PAWL_SLIDING_WINDOW, NEW_QUOTAS},
    {"table of buckets, new rules", TABLE, PAWL_TOKEN_BUCKET, NEW_RULES},
    {"table of fixed windows, new rules", TABLE, PAWL_FIXED_WINDOW, NEW_RULES},
    {"table of sliding windows, new rules", TABLE, PAWL_SLIDING_WINDOW, NEW_RULES},
    {"counter", COUNTER, 0, STEADY},
}, *race;

static union {
  struct {
    pawl_bare bare;
    pawl_bare_quota bare_quota;
  };
  pawl_limiter limiter[PAWL_COUNT(pawl_limiter, PAWL_SLIDING_WINDOW_SIZE(LIMIT))];
  pawl_permits permits;
  pawl_table table[PAWL_COUNT(pawl_table, PAWL_TABLE_SIZE(2 * KEYS, RULES, LIMIT))];
  pawl_counter counter;
} shared;

// Each context writes only its own, so the test needs no exclusion itself.
static volatile struct {
  uint32_t random, period, is_calling, granted, changed, busy, cut_into_main, cut_into_both;
} tally[CONTEXTS];
#define TOTAL(field) (tally[MAIN].field + tally[LOW].field + tally[HIGH].field)

static volatile uint32_t round_number, longest_period, counter_origin;

static uint32_t random_below(context who, uint32_t bound) {
  tally[who].random = tally[who].random * 1664525 + 1013904223;
  return (tally[who].random >> 16) * bound >> 16;
}

static uint64_t now(void) { return round_number * 4 * PAWL_SECOND; }

// Each round has new keys, so their creation and the reuse of their room are raced too. Held permits keep theirs.
static uint32_t key_of(uint32_t round, uint32_t index) {
  return race->algorithm == PAWL_PERMITS ? index : round * KEYS + index;
}

static void begin_call(context who) {
  if (who != MAIN && tally[MAIN].is_calling) tally[who].cut_into_main++;
  if (who == HIGH && tally[MAIN].is_calling && tally[LOW].is_calling) tally[who].cut_into_both++;
  tally[who].is_calling = 1;
}

static pawl_status end_call(context who, pawl_status status) {
  tally[who].is_calling = 0;
  return status;
}

#define CALL(who, call) (begin_call(who), end_call(who, call))

// Every quota has the same limit, and refills between rounds, so no change may alter a count.
static pawl_quota quota_of(uint64_t period_ns) {
  return (pawl_quota){race->algorithm, LIMIT, race->algorithm == PAWL_PERMITS ? 0 : period_ns, 0, 0, 0, 0};
}

static void change_quota(context who, uint32_t key) {
  const uint64_t at = now();
  const pawl_quota quota = quota_of(PAWL_SECOND >> random_below(who, 3));
  pawl_status status = CALL(who, race->subject == LIMITER     ? pawl_limiter_set_quota(shared.limiter, &quota, at)
                                 : race->changes == NEW_RULES ? pawl_table_add(shared.table, &key, 4, &quota, at)
                                                              : pawl_table_set_quota(shared.table, &quota, at));
  // Only a setter that interrupts another can find it busy.
  CHECK(status == PAWL_OK || (status == PAWL_ERR_BUSY && who != MAIN));
  if (status == PAWL_OK) tally[who].changed++;
  else tally[who].busy++;
}

static uint32_t ticks(void) { return board_counter() - counter_origin; }
static uint32_t low_16_bits(void) { return ticks() & 0xFFFF; }

// The time from 16 bits must lie between two readings of all 32.
static int read_clock(context who) {
  uint64_t before = ticks();
  begin_call(who);
  uint64_t ns = pawl_counter_now_ns(&shared.counter, low_16_bits);
  end_call(who, PAWL_OK);
  uint64_t after = ticks();
  CHECK(before * PAWL_SECOND < (ns + 1) * board_counter_hz && ns * board_counter_hz <= after * PAWL_SECOND);
  return ++tally[who].granted % (4 * LIMIT) != 0;
}

// Returns whether it was granted.
static int step(context who, uint32_t index) {
  if (race->subject == COUNTER) return read_clock(who);
  const uint64_t at = now();
  const uint32_t key = key_of(round_number, index);
  // A change is slow. If the main loop were always in one, the interrupts would only ever find it busy.
  if (race->changes != STEADY && random_below(who, who == MAIN ? 16 : 2) == 0) change_quota(who, key);
  pawl_status status =
      CALL(who, race->subject == BARE      ? pawl_bare_try_acquire(&shared.bare, &shared.bare_quota, 1, at, NULL)
                : race->subject == LIMITER ? pawl_limiter_try_acquire(shared.limiter, 1, at, NULL)
                : race->subject == PERMITS ? pawl_permits_try_acquire(&shared.permits, 1)
                                           : pawl_table_try_acquire(shared.table, &key, 4, 1, at, NULL));
  CHECK(status == PAWL_OK || status == PAWL_LIMITED);
  tally[who].granted += status == PAWL_OK;
  return status == PAWL_OK;
}

static uint32_t key_count(void) { return race->subject == TABLE ? KEYS : 1; }

static void interrupt(context who, board_timer timer) {
  step(who, random_below(who, key_count()));
  uint32_t period = 1 + random_below(who, longest_period);
  tally[who].period = period + (period == tally[who].period);
  board_timer_set_period(timer, tally[who].period);
}

static void low_interrupt(void) { interrupt(LOW, BOARD_LOW); }
static void high_interrupt(void) { interrupt(HIGH, BOARD_HIGH); }

static pawl_status create(void) {
  const pawl_table_config config = {quota_of(PAWL_SECOND), 2 * KEYS, RULES, 0, {1, 2}, 0};
  memset(&shared, 0, sizeof shared);
  counter_origin = board_counter();
  switch (race->subject) {
    case BARE: return pawl_bare_quota_init(&shared.bare_quota, &config.quota, 0);
    case LIMITER: return pawl_limiter_init(shared.limiter, sizeof shared.limiter, &config.quota, 0);
    case PERMITS: return pawl_permits_init(&shared.permits, LIMIT);
    case TABLE: return pawl_table_init(shared.table, sizeof shared.table, &config, 0);
    default: return pawl_counter_init(&shared.counter, 16, board_counter_hz);
  }
}

static void next_round(void) {
  round_number++;
  for (uint32_t index = 0; index < key_count(); index++) {
    const uint32_t key = key_of(round_number - 1, index);
    if (race->changes == NEW_RULES) {
      pawl_status status = CALL(MAIN, pawl_table_del(shared.table, &key, 4));
      CHECK(status == PAWL_OK || status == PAWL_ERR_NO_KEY);
    }
    for (unsigned i = 0; race->algorithm == PAWL_PERMITS && i < LIMIT; i++)
      CHECK(CALL(MAIN, race->subject == TABLE ? pawl_table_release(shared.table, &key, 4, 1)
                                              : pawl_permits_release(&shared.permits, 1)) == PAWL_OK);
  }
}

// Returns how many steps the main loop took.
static uint32_t drain(void) {
  uint32_t steps = key_count();
  for (uint32_t index = 0; index < key_count(); index++)
    while (step(MAIN, index)) steps++;
  CHECK(race->subject == COUNTER || TOTAL(granted) == (round_number + 1) * key_count() * LIMIT);
  return steps;
}

static void run(void) {
  memset((void *)tally, 0, sizeof tally);
  for (uint32_t who = 0; who < CONTEXTS; who++) tally[who].random = 0x9E3779B9 * (who + 1);
  round_number = 0;
  CHECK(create() == PAWL_OK);

  // A quiet first round fits the periods to what a step costs on this chip.
  uint32_t start = board_counter(), steps = drain();
  longest_period = 6 * (board_counter() - start) / steps;
  if (longest_period > 60000) longest_period = 60000;

  board_timer_start(BOARD_LOW, 1, low_interrupt);
  board_timer_start(BOARD_HIGH, 1, high_interrupt);
  while (round_number < ROUNDS) {
    next_round();
    drain();
  }
  board_timer_stop(BOARD_LOW);
  board_timer_stop(BOARD_HIGH);

  // It was a race only if all won some, and calls began inside one other call and inside two.
  for (unsigned who = 0; who < CONTEXTS; who++) {
    CHECK(tally[who].granted >= ENOUGH);
    CHECK(who == MAIN || tally[who].cut_into_main >= ENOUGH);
    CHECK(race->changes == STEADY || tally[who].changed >= ENOUGH);
  }
  CHECK(tally[HIGH].cut_into_both >= ENOUGH);
  CHECK(race->changes == STEADY || TOTAL(busy) >= ENOUGH);
}

int main(void) {
  uint32_t cut = 0, nested = 0;
  for (race = races; race < races + sizeof races / sizeof *races; race++) {
    board_print(race->name);
    board_print("\n");
    run();
    cut += TOTAL(cut_into_main);
    nested += TOTAL(cut_into_both);
  }
  board_print_number(cut);
  board_print(" calls inside another, ");
  board_print_number(nested);
  board_print(" inside two\n");
  return 0;
}
