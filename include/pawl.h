// pawl: exact, lock-free rate limiters. SPDX-License-Identifier: MIT OR Apache-2.0
//
// - You own all memory: static, on the stack, on the heap or shared. Nothing needs freeing.
// - Time is a uint64_t of nanoseconds that you supply, from any origin. An older time never creates capacity.
// - Every call but *_init is safe from any thread, signal handler or interrupt, and never blocks.
// - Only PAWL_OK admits. Compare with it: every other status, errors included, is nonzero.
// - An error changes nothing and writes no output. Pointers must not be null unless they are named *_or_null.

#ifndef PAWL_H
#define PAWL_H

// Generated from the Rust source by `make header`.

#include <stddef.h>
#include <stdint.h>

// State must be 8-aligned, which uint64_t is not on every target.
#if defined(_MSC_VER)
#define PAWL_ALIGNED(n) __declspec(align(n))
#else
#define PAWL_ALIGNED(n) __attribute__((aligned(n)))
#endif

// Initialisers for a pawl_quota. A bucket starts full, and a burst of 0 means its limit.
#define PAWL_QUOTA_TOKEN_BUCKET(limit, period_ns, burst) {PAWL_TOKEN_BUCKET, (limit), (period_ns), (burst), 0}
// Evenly spaced calls: after a pause `slack` more may pass at once, and `queue` may be owed (0: no bound).
#define PAWL_QUOTA_PACER(limit, period_ns, slack, queue) {PAWL_TOKEN_BUCKET, (limit), (period_ns), (slack) + 1, (queue)}

// Times, in nanoseconds.
#define PAWL_MILLISECOND UINT64_C(1000000)
#define PAWL_SECOND (1000 * PAWL_MILLISECOND)
#define PAWL_MINUTE (60 * PAWL_SECOND)
#define PAWL_HOUR (60 * PAWL_MINUTE)
// The wait that never ends.
#define PAWL_FOREVER UINT64_MAX

// For code that reads a clock for its callers: `opaque[PAWL_LIMITER_MARK]` changes with every grant. If an atomic
// load gives the same before the clock is read and after a refusal, that refusal was not caused by a stale reading.
#define PAWL_LIMITER_MARK 1

// The version of everything that pawl keeps in memory.
#define PAWL_LAYOUT_VERSION 1

// `limit` per period on average, saving up to `burst`. It starts full, so one period can admit the burst and the
// refill: 5 per 15 minutes lets 9 through in the first 15 minutes.
#define PAWL_TOKEN_BUCKET 0

// PAWL_OK, a refusal (positive), or a PAWL_ERR_* (negative).
typedef int32_t pawl_status;

// A token bucket's quota, prepared once for any number of pawl_bare. It can be copied.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[20];
} pawl_bare_quota;

// What a limiter admits.
typedef struct {
  // PAWL_TOKEN_BUCKET.
  uint32_t algorithm;
  // How much is admitted each period: up to 2^60, and 10^11 a second. 0 never refills.
  uint64_t limit;
  // At least 1.
  uint64_t period_ns;
  // How much a bucket saves up: up to 2^60. 0 means `limit`.
  uint64_t burst;
  // How much a bucket may owe to reservations. 0 means no bound.
  uint64_t queue;
} pawl_quota;

// A token bucket in 8 bytes, to put inside your own structs. All zeros is a full bucket, so it needs no init.
// Use it under the same pawl_bare_quota all its life. It has no cancel or set_quota.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[1];
} pawl_bare;

// Where a limiter stands after a call.
typedef struct {
  // The largest cost that would be admitted next.
  uint64_t remaining;
  // The least wait after which the same call succeeds: 0 if it did, PAWL_FOREVER if it never will.
  uint64_t retry_after_ns;
  // The wait until the limiter is as new, or PAWL_FOREVER.
  uint64_t reset_after_ns;
} pawl_decision;

// Tokens booked for a later time. Do not cancel two copies of one reservation.
typedef struct {
  // How long to wait before acting, from the time given to reserve.
  uint64_t delay_ns;
  // The time at which the caller may act.
  uint64_t ready_at_ns;
  // The cost; 0 once it has been cancelled.
  uint64_t n;
  // Private.
  uint64_t opaque[2];
} pawl_reservation;

// A bucket's tokens, exactly: `ticks / ticks_per_token`.
typedef struct {
  // Negative while the bucket is in debt to reservations or charges.
  int64_t ticks;
  // At least 1.
  uint64_t ticks_per_token;
} pawl_balance;

// A rate limiter whose quota can change in use. Do not copy or move one that is in use.
typedef struct PAWL_ALIGNED(8) {
  // Private, but for PAWL_LIMITER_MARK.
  uint64_t opaque[46];
} pawl_limiter;

// At most `limit` permits held at once. What a holder did before releasing is visible to the next one to acquire.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[2];
} pawl_permits;

// Where permits stand.
typedef struct {
  // How many may be held at once.
  uint32_t limit;
  // How many are held. It is over `limit` until a lowered limit has drained.
  uint32_t held;
  // The largest `n` that would be admitted.
  uint32_t remaining;
} pawl_usage;

// Admitted, or done.
#define PAWL_OK 0

// Not now. Nothing was taken.
#define PAWL_LIMITED 1

// No wait can satisfy this cost under this quota.
#define PAWL_NEVER 2

// A required pointer is null.
#define PAWL_ERR_NULL -1

// The memory is misaligned.
#define PAWL_ERR_MISALIGNED -2

// The memory is too small for this quota.
#define PAWL_ERR_TOO_SMALL -3

// The memory was never initialised.
#define PAWL_ERR_UNINITIALIZED -4

// The memory holds another layout version.
#define PAWL_ERR_VERSION -5

// The memory holds another kind of state, or another configuration.
#define PAWL_ERR_MISMATCH -6

// The algorithm is unknown, or not one that this limiter can have.
#define PAWL_ERR_ALGORITHM -7

// The period is zero.
#define PAWL_ERR_PERIOD -8

// The rate is over 10^11 per second.
#define PAWL_ERR_RATE -9

// The burst is over 2^60.
#define PAWL_ERR_BURST -10

// The limit is over 2^60.
#define PAWL_ERR_LIMIT -11

// The time or the debt is past the limiter's range; set_quota or reset renews it.
#define PAWL_ERR_RANGE -12

// Another call is changing the quota.
#define PAWL_ERR_BUSY -13

// This kind of limiter does not have this operation.
#define PAWL_ERR_UNSUPPORTED -14

// More permits were released than are held.
#define PAWL_ERR_NOT_HELD -15

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Prepares a token bucket's quota. Its life counts from `origin_ns`: pass 0, or the time now.
pawl_status pawl_bare_quota_init(pawl_bare_quota *prepared, const pawl_quota *quota, uint64_t origin_ns);

// See pawl_limiter_try_acquire.
pawl_status pawl_bare_try_acquire(pawl_bare *bare,
                                  const pawl_bare_quota *quota,
                                  uint64_t n,
                                  uint64_t now_ns,
                                  pawl_decision *out_or_null);

// See pawl_limiter_acquire_up_to.
pawl_status pawl_bare_acquire_up_to(pawl_bare *bare,
                                    const pawl_bare_quota *quota,
                                    uint64_t n,
                                    uint64_t now_ns,
                                    uint64_t *granted,
                                    pawl_decision *out_or_null);

// See pawl_limiter_peek.
pawl_status pawl_bare_peek(const pawl_bare *bare,
                           const pawl_bare_quota *quota,
                           uint64_t n,
                           uint64_t now_ns,
                           pawl_decision *out_or_null);

// See pawl_limiter_reserve.
pawl_status pawl_bare_reserve(pawl_bare *bare,
                              const pawl_bare_quota *quota,
                              uint64_t n,
                              uint64_t max_wait_ns,
                              uint64_t now_ns,
                              pawl_reservation *reservation,
                              pawl_decision *out_or_null);

// See pawl_limiter_refund.
pawl_status pawl_bare_refund(pawl_bare *bare, const pawl_bare_quota *quota, uint64_t n, uint64_t now_ns);

// See pawl_limiter_charge.
pawl_status pawl_bare_charge(pawl_bare *bare, const pawl_bare_quota *quota, uint64_t n, uint64_t now_ns);

// See pawl_limiter_balance.
pawl_status pawl_bare_balance(const pawl_bare *bare, const pawl_bare_quota *quota, uint64_t now_ns, pawl_balance *out);

// Fills the bucket. It does not renew the quota's life.
pawl_status pawl_bare_reset(pawl_bare *bare, const pawl_bare_quota *quota);

// The bytes that a limiter with this quota needs; 0 if `quota` is null.
size_t pawl_limiter_size(const pawl_quota *quota);

// Creates a limiter at `now_ns` in `size` bytes of memory that nobody else is using.
pawl_status pawl_limiter_init(pawl_limiter *limiter, size_t size, const pawl_quota *quota, uint64_t now_ns);

// Takes `n`, whole or not at all: PAWL_OK, PAWL_LIMITED or PAWL_NEVER. It is faster with no output.
pawl_status pawl_limiter_try_acquire(pawl_limiter *limiter, uint64_t n, uint64_t now_ns, pawl_decision *out_or_null);

// Takes as much of `n` as a bucket has. An empty bucket grants 0, and refuses as for a cost of 1.
pawl_status pawl_limiter_acquire_up_to(pawl_limiter *limiter,
                                       uint64_t n,
                                       uint64_t now_ns,
                                       uint64_t *granted,
                                       pawl_decision *out_or_null);

// What try_acquire would answer, taking nothing. The numbers describe the untouched limiter.
pawl_status pawl_limiter_peek(const pawl_limiter *limiter, uint64_t n, uint64_t now_ns, pawl_decision *out_or_null);

// Books a bucket's earliest slot for `n`, if that is at most `max_wait_ns` away and the queue has room.
// On PAWL_OK, wait `reservation->delay_ns` and then act.
pawl_status pawl_limiter_reserve(pawl_limiter *limiter,
                                 uint64_t n,
                                 uint64_t max_wait_ns,
                                 uint64_t now_ns,
                                 pawl_reservation *reservation,
                                 pawl_decision *out_or_null);

// Gives back a reservation that was not acted on: PAWL_OK. It is PAWL_LIMITED, and the tokens stay taken, if its time
// has passed, something later is still booked, or the quota has changed. Either way a second cancel does nothing.
pawl_status pawl_limiter_cancel(pawl_limiter *limiter, pawl_reservation *reservation, uint64_t now_ns);

// Gives back `n` of what was granted at `granted_at_ns`, when the real cost was lower. It stops at full.
pawl_status pawl_limiter_refund(pawl_limiter *limiter, uint64_t n, uint64_t granted_at_ns, uint64_t now_ns);

// Takes `n` regardless, when the real cost was higher. A bucket goes into debt.
pawl_status pawl_limiter_charge(pawl_limiter *limiter, uint64_t n, uint64_t now_ns);

// Reads a bucket's exact balance, debt included.
pawl_status pawl_limiter_balance(const pawl_limiter *limiter, uint64_t now_ns, pawl_balance *out);

// Reads the quota in force.
pawl_status pawl_limiter_quota(const pawl_limiter *limiter, pawl_quota *out);

// Changes the quota from `now_ns` on, while others go on deciding. Tokens are kept up to the new burst, and debt is
// kept; so is what was granted after `now_ns`. The algorithm stays. Two setters exclude each other with PAWL_ERR_BUSY.
pawl_status pawl_limiter_set_quota(pawl_limiter *limiter, const pawl_quota *quota, uint64_t now_ns);

// For code that reads a clock for its callers: set_quota, but PAWL_LIMITED if a bucket is in debt at `now_ns`.
// Seen from a stale time a later grant looks like debt, so read the clock again before falling back on set_quota.
pawl_status pawl_limiter_set_quota_unless_in_debt(pawl_limiter *limiter, const pawl_quota *quota, uint64_t now_ns);

// Forgets all usage. It is a setter, like set_quota.
pawl_status pawl_limiter_reset(pawl_limiter *limiter, uint64_t now_ns);

// Clears the PAWL_ERR_BUSY left by a thread or process that died in a setter. Its change took effect wholly or not at
// all. Call this only when no setter is still alive.
pawl_status pawl_limiter_recover(pawl_limiter *limiter);

// Creates `limit` permits, none held, in memory that nobody else is using.
pawl_status pawl_permits_init(pawl_permits *permits, uint32_t limit);

// Takes `n` permits: PAWL_OK, PAWL_LIMITED, or PAWL_NEVER if `n` is over the limit.
pawl_status pawl_permits_try_acquire(pawl_permits *permits, uint32_t n);

// Gives back `n` permits. More than are held is PAWL_ERR_NOT_HELD.
pawl_status pawl_permits_release(pawl_permits *permits, uint32_t n);

// Changes the limit. Below what is held, it admits nobody until enough are released.
pawl_status pawl_permits_set_limit(pawl_permits *permits, uint32_t limit);

// Reads the limit and what is held, at one instant.
pawl_status pawl_permits_usage(const pawl_permits *permits, pawl_usage *out);

// A status in words. The text is never null, and lives for ever.
const char *pawl_status_text(pawl_status status);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PAWL_H */
