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
} m, before;

static const pawl_quota good = PAWL_QUOTA_TOKEN_BUCKET(10, PAWL_SECOND, 5);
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
}

static void every_limiter_call(pawl_status want, pawl_limiter *limiter) {
  EXPECT(want, pawl_limiter_try_acquire(limiter, 1, 0, NULL));
  EXPECT(want, pawl_limiter_try_acquire(limiter, 1, 0, &m.decision));
  EXPECT(want, pawl_limiter_acquire_up_to(limiter, 1, 0, &m.granted, &m.decision));
  EXPECT(want, pawl_limiter_peek(limiter, 1, 0, &m.decision));
  EXPECT(want, pawl_limiter_reserve(limiter, 1, 0, 0, &m.reservation, &m.decision));
  EXPECT(want, pawl_limiter_cancel(limiter, &m.reservation, 0));
  EXPECT(want, pawl_limiter_refund(limiter, 1, 0, 0));
  EXPECT(want, pawl_limiter_charge(limiter, 1, 0));
  EXPECT(want, pawl_limiter_balance(limiter, 0, &m.balance));
  EXPECT(want, pawl_limiter_quota(limiter, &m.quota));
  EXPECT(want, pawl_limiter_set_quota(limiter, &good, 0));
  EXPECT(want, pawl_limiter_reset(limiter, 0));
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
  EXPECT(want, pawl_permits_try_acquire(permits, 1));
  EXPECT(want, pawl_permits_release(permits, 1));
  EXPECT(want, pawl_permits_set_limit(permits, 1));
  EXPECT(want, pawl_permits_usage(permits, &m.usage));
}

static void every_quota_call(pawl_status want, const pawl_quota *quota) {
  EXPECT(want, pawl_limiter_init(&m.limiter, sizeof m.limiter, quota, 0));
  EXPECT(want, pawl_limiter_set_quota(&m.limiter, quota, 0));
  EXPECT(want, pawl_bare_quota_init(&m.prepared, quota, 0));
}

static void every_required_pointer(pawl_status want, void *(*spoil)(const void *)) {
  every_limiter_call(want, spoil(&m.limiter));
  every_bare_call(want, spoil(&m.bare), &m.prepared);
  every_bare_call(want, &m.bare, spoil(&m.prepared));
  every_permits_call(want, spoil(&m.permits));
  every_quota_call(want, spoil(&good));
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
  every_quota_call(PAWL_ERR_ALGORITHM, &(pawl_quota){256, 1, 1, 0, 0});
  every_quota_call(PAWL_ERR_PERIOD, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(1, 0, 0));
  every_quota_call(PAWL_ERR_RATE, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(100 * PAWL_SECOND + 1, PAWL_SECOND, 0));
  every_quota_call(PAWL_ERR_BURST, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(1, 1, over));
  every_quota_call(PAWL_ERR_LIMIT, &(pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(over, UINT64_MAX, 1));
  EXPECT(PAWL_ERR_RANGE, pawl_limiter_try_acquire(&m.limiter, 1, UINT64_MAX, &m.decision));
  EXPECT(PAWL_ERR_NOT_HELD, pawl_permits_release(&m.permits, 3));
}

static void other_as_every_kind(pawl_status want) {
  every_limiter_call(want, &m.other);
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
  dead_setter();
  printf("bad input: %u checks, %u failed\n", checks, failures);
  return failures != 0;
}
