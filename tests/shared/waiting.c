// The calls that read the clock. A stand-in clock lets a rival in just after a reading.
#include "harness.h"

#include <sys/syscall.h>
#include <sys/time.h>

static const uint64_t KEY = 0, PERIOD = 30 * PAWL_MILLISECOND;
static pawl_mapping state;
static bool rival_is_due;
static volatile sig_atomic_t interrupted;

// The library links to this in place of libc's.
int clock_gettime(clockid_t id, struct timespec *time) {
  const int result = (int)syscall(SYS_clock_gettime, id, time);
  if (rival_is_due) {
    rival_is_due = false;
    pawl_sleep_until(pawl_now_ns() + 2 * PERIOD);
    OK(take(&state, KEY, pawl_now_ns()));
  }
  return result;
}

static pawl_status try_now(pawl_decision *out) {
  if (state.table) return pawl_table_try_acquire_now(state.table, &KEY, sizeof KEY, 1, out);
  return pawl_limiter_try_acquire_now(state.limiter, 1, out);
}

static pawl_status wait_for(uint64_t n, uint64_t max_wait_ns) {
  if (state.table) return pawl_table_wait(state.table, &KEY, sizeof KEY, n, max_wait_ns);
  return pawl_limiter_wait(state.limiter, n, max_wait_ns);
}

static void a_stale_reading_does_not_refuse(subject s) {
  pawl_decision decision, *const outputs[] = {NULL, &decision};
  for (size_t i = 0; i < LENGTH(outputs); i++) {
    OK(init(&state, quota_of(s, 2, PERIOD), pawl_now_ns()));
    rival_is_due = true;
    OK(try_now(outputs[i]));
    CHECK(!rival_is_due);
  }
  passed(s.name, "a stale reading does not refuse");
}

static pawl_status set_quota(const pawl_quota *quota) {
  return state.table ? pawl_table_set_quota_now(state.table, quota) : pawl_limiter_set_quota_now(state.limiter, quota);
}

static pawl_status add_rule(const pawl_quota *quota) { return pawl_table_add_now(state.table, &KEY, sizeof KEY, quota); }

static void a_stale_reading_makes_no_debt(subject s, pawl_status setter(const pawl_quota *), const char *name) {
  OK(init(&state, quota_of(s, 1, PERIOD), pawl_now_ns()));
  EXPECT(PAWL_ERR_NULL, setter(NULL));
  const pawl_quota slow = quota_of(s, 1, PAWL_HOUR);
  rival_is_due = true;
  OK(setter(&slow));
  CHECK(!rival_is_due);
  // On a slow machine the rival's token has come back, so this may or may not take it.
  CHECK(try_now(NULL) >= PAWL_OK);
  pawl_decision decision;
  EXPECT(PAWL_LIMITED, try_now(&decision));
  CHECK(decision.reset_after_ns > PERIOD && decision.reset_after_ns <= PAWL_HOUR);
  passed(s.name, name);
}

static void waits_last_through_signals(subject s) {
  const uint64_t start = pawl_now_ns();
  OK(init(&state, quota_of(s, 2, PERIOD), start));
  interrupted = false;
  for (int i = 0; i < 3; i++) OK(wait_for(2, i == 1 ? PAWL_MINUTE : PAWL_FOREVER));
  CHECK(interrupted && pawl_now_ns() - start >= 2 * PERIOD);
  passed(s.name, "waits last through signals");
}

static void hopeless_waits_refuse(subject s) {
  OK(init(&state, quota_of(s, 2, PAWL_HOUR), pawl_now_ns()));
  OK(wait_for(2, 0));
  EXPECT(PAWL_LIMITED, wait_for(1, 10 * PAWL_MINUTE));
  EXPECT(PAWL_NEVER, wait_for(3, PAWL_FOREVER));
  pawl_decision decision;
  EXPECT(PAWL_LIMITED, try_now(&decision));
  CHECK(decision.retry_after_ns > 10 * PAWL_MINUTE);
  if (s.algorithm == PAWL_PERMITS) {
    CHECK(decision.retry_after_ns == PAWL_FOREVER);
    EXPECT(PAWL_LIMITED, wait_for(1, PAWL_FOREVER));
  } else {
    CHECK(decision.reset_after_ns <= PAWL_HOUR + (s.algorithm == PAWL_SLIDING_COUNTER ? PAWL_HOUR / 16 : 0));
  }
  passed(s.name, "hopeless waits refuse");
}

static void the_system_gives_the_date_and_seeds(void) {
  struct timespec before, after;
  CHECK(clock_gettime(CLOCK_REALTIME, &before) == 0);
  const time_t seconds = (time_t)(pawl_unix_ns() / PAWL_SECOND);
  CHECK(clock_gettime(CLOCK_REALTIME, &after) == 0 && before.tv_sec <= seconds && seconds <= after.tv_sec);
  uint64_t first[2] = {0}, second[2] = {0};
  OK(pawl_random_seed(first));
  OK(pawl_random_seed(second));
  CHECK(first[0] != second[0] && first[1] != second[1] && first[0] != first[1]);
  EXPECT(PAWL_ERR_NULL, pawl_random_seed(NULL));
  passed("waiting", "the system gives the date and seeds");
}

static void note_signal(int number) { interrupted = number; }

int main(void) {
  EXPECT(PAWL_ERR_NULL, try_now(NULL));
  EXPECT(PAWL_ERR_NULL, wait_for(1, 0));
  the_system_gives_the_date_and_seeds();
  const struct itimerval often = {{0, 2000}, {0, 2000}};
  CHECK(signal(SIGALRM, note_signal) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
  for (size_t i = 0; i < LENGTH(SUBJECTS); i++) {
    const subject s = SUBJECTS[i];
    if (s.algorithm == PAWL_PERMITS && !s.keyed) continue;
    OK(share(&state, s, "state", quota_of(s, 2, PERIOD)));
    if (s.algorithm == PAWL_TOKEN_BUCKET) {
      a_stale_reading_does_not_refuse(s);
      a_stale_reading_makes_no_debt(s, set_quota, "a stale reading makes no debt");
      if (s.keyed) a_stale_reading_makes_no_debt(s, add_rule, "a stale reading makes no debt under a new rule");
    }
    if (s.algorithm != PAWL_PERMITS) waits_last_through_signals(s);
    hopeless_waits_refuse(s);
    OK(pawl_unmap(&state));
    CHECK(unlink("state") == 0);
  }
}
