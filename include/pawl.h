// pawl: exact, lock-free rate limiters. SPDX-License-Identifier: MIT OR Apache-2.0
//
// - You own all memory: static, on the stack, on the heap or shared. Nothing needs freeing.
// - Time is a uint64_t of nanoseconds that you supply, from any origin. In a decision, an older time never
//   creates capacity. Setters apply from their own time, so give them the present one.
// - Every call but *_init is safe from any thread, signal handler or interrupt, and never blocks.
// - Only PAWL_OK admits. Compare with it: every other status, errors included, is nonzero.
// - An error changes nothing, and writes no output unless its call says so.
// - Pointers must not be null unless they are named *_or_null.
//
// Start with pawl_limiter_init and pawl_limiter_try_acquire. pawl_posix.h adds a clock, waits and shared files.
// Microcontrollers need pawl_firmware.h.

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
#define PAWL_QUOTA_TOKEN_BUCKET(limit, period_ns, burst) {PAWL_TOKEN_BUCKET, (limit), (period_ns), (burst), 0, 0, 0}
// Evenly spaced calls: after a pause `slack` more may pass at once, and `queue` may be owed (0: no bound).
#define PAWL_QUOTA_PACER(limit, period_ns, slack, queue) {PAWL_TOKEN_BUCKET, (limit), (period_ns), \
  (uint64_t)(slack) + ((uint64_t)(slack) != UINT64_MAX), (queue), 0, 0}
#define PAWL_QUOTA_FIXED_WINDOW(limit, period_ns) {PAWL_FIXED_WINDOW, (limit), (period_ns), 0, 0, 0, 0}
// Fixed windows that follow the calendar, at `utc_offset_s` seconds east of UTC.
#define PAWL_QUOTA_ALIGNED_WINDOW(limit, period_ns, utc_offset_s) {PAWL_FIXED_WINDOW, (limit), (period_ns), 0, 0, \
  (utc_offset_s), PAWL_FLAG_ALIGNED}
#define PAWL_QUOTA_SLIDING_WINDOW(limit, period_ns) {PAWL_SLIDING_WINDOW, (limit), (period_ns), 0, 0, 0, 0}
#define PAWL_QUOTA_SLIDING_COUNTER(limit, period_ns) {PAWL_SLIDING_COUNTER, (limit), (period_ns), 0, 0, 0, 0}
#define PAWL_QUOTA_PERMITS(limit) {PAWL_PERMITS, (limit), 0, 0, 0, 0, 0}
#define PAWL_QUOTA_UNLIMITED {PAWL_TOKEN_BUCKET, 0, 0, 0, 0, 0, PAWL_FLAG_UNLIMITED}

// pawl_limiter_size and pawl_table_size, at compile time. Here max_log is the largest limit of a sliding window,
// which 0 does not stand for; it is PAWL_COUNTER_LOG for sliding counters, and 0 for the other algorithms.
#define PAWL_COUNTER_LOG 11
#define PAWL_SLIDING_COUNTER_SIZE PAWL_SLIDING_WINDOW_SIZE(PAWL_COUNTER_LOG)
#define PAWL_SLIDING_WINDOW_SIZE(limit) (sizeof(pawl_limiter) + 16 * (size_t)(limit))
#define PAWL_TABLE_SIZE(keys, rules, max_log) \
  (512 + 336 * (size_t)(rules) + (((size_t)(keys) + (size_t)(rules) + 7) / 8 + 2) * 256 * (1 + (size_t)(max_log)))
// What an overflow of 1 or more cells adds to that.
#define PAWL_OVERFLOW_SIZE(cells) (8 * ((size_t)(cells) + (size_t)(cells) / 128 + 3))
#define PAWL_NO_OVERFLOW UINT64_MAX
// The length of an array of `type` that has `size` bytes:
//   static pawl_table t[PAWL_COUNT(pawl_table, PAWL_TABLE_SIZE(...))];
#define PAWL_COUNT(type, size) (((size) + sizeof(type) - 1) / sizeof(type))

// Times, in nanoseconds.
#define PAWL_MILLISECOND UINT64_C(1000000)
#define PAWL_SECOND (1000 * PAWL_MILLISECOND)
#define PAWL_MINUTE (60 * PAWL_SECOND)
#define PAWL_HOUR (60 * PAWL_MINUTE)
#define PAWL_DAY (24 * PAWL_HOUR)
#define PAWL_WEEK (7 * PAWL_DAY)
// For a fixed window, this and its multiples are months of the calendar; elsewhere it is their mean length.
#define PAWL_MONTH (2629746 * PAWL_SECOND + 1)
// The wait that never ends.
#define PAWL_FOREVER UINT64_MAX

// The overflow cells of a shared table, and a good number for any that strangers choose the keys of: 4 MiB.
#define PAWL_DEFAULT_OVERFLOW 524288

// The longest key, in bytes. A key is any bytes, and may be null if it is empty.
#define PAWL_MAX_KEY_LEN 65536

// The most claims in one pawl_try_acquire_all.
#define PAWL_MAX_CLAIMS 16

// The longest text of a quota, in bytes.
#define PAWL_MAX_TEXT_LEN 256

// For pawl_quota_parse: the algorithm that the text names, as "5/15m sliding window" and "8 permits" do. If it names
// none, a fixed window if it has months or an alignment, and else a token bucket.
#define PAWL_ANY_ALGORITHM 4294967295

// The bytes in a saved limiter. They carry a version and a checksum, and need no alignment.
#define PAWL_SAVED_SIZE 28

// 2027-01-01, from which a remote limiter's life counts. An earlier time is PAWL_ERR_RANGE.
#define PAWL_REMOTE_EPOCH_SECONDS 1798761600

// The bytes in a request. That many zeros read the count and the server's time.
#define PAWL_REMOTE_REQUEST_SIZE 64

// A name needs at most this, plus the prefix, plus three times the key.
#define PAWL_REMOTE_NAME_SIZE 96

// Granted. For the numbers, decide on the reply's count, with the same cost, wait and time.
#define PAWL_REMOTE_STORED 0

// Nothing was stored. Decide on the reply's count with a new time, and send again if that admits.
#define PAWL_REMOTE_UNCHANGED 1

// The time was over 5 ms ahead of the server's, or over 1 s behind. Go on as for PAWL_REMOTE_UNCHANGED.
#define PAWL_REMOTE_CLOCK 2

// The format of the shared files that this release creates.
#define PAWL_FILE_FORMAT 2

// The most bytes that pawl_file_mismatch writes.
#define PAWL_MAX_MISMATCH_LEN 1024

// The version of everything that pawl keeps in memory.
#define PAWL_LAYOUT_VERSION 1

// `limit` per period on average, saving up to `burst`. It starts full, so one period can admit the burst and the
// refill: 5 per 15 minutes lets 9 through in the first 15 minutes.
#define PAWL_TOKEN_BUCKET 0

// `limit` in each window of one period, counted from creation unless it is aligned. Twice that can pass around the edge between two.
#define PAWL_FIXED_WINDOW 1

// `limit` in every span of one period, exactly. It keeps a log, of 16 bytes for each unit of `limit`.
#define PAWL_SLIDING_WINDOW 2

// `limit` held at once, for each key of a table. It has no period.
#define PAWL_PERMITS 3

// At most `limit` in every span of one period, in 176 bytes whatever the limit. A grant counts for up to a sixteenth of
// the period longer than in a sliding window.
#define PAWL_SLIDING_COUNTER 4

// Fixed windows start on the minute, the hour, the day, Monday or the 1st; those of a PAWL_MONTH always do. The limiter
// has to know the date: see pawl_limiter_set_date. Rules and later quotas that have no alignment take this one.
#define PAWL_FLAG_ALIGNED 1

// Everything is admitted. A limiter, a table or a rule of any algorithm can change to it. Only permits are still counted.
#define PAWL_FLAG_UNLIMITED 2

// What a limiter admits.
typedef struct {
  // PAWL_TOKEN_BUCKET, PAWL_FIXED_WINDOW, PAWL_SLIDING_WINDOW, PAWL_SLIDING_COUNTER or PAWL_PERMITS.
  uint32_t algorithm;
  // How much is admitted each period: up to 2^60, and 10^11 a second. 0 never refills.
  uint64_t limit;
  // At least 1. Permits have none.
  uint64_t period_ns;
  // How much a bucket saves up: up to 2^60. 0 means `limit`. Other algorithms ignore it.
  uint64_t burst;
  // How much a bucket may owe to reservations. 0 means no bound. Other algorithms ignore it.
  uint64_t queue;
  // How far an aligned window's calendar is east of UTC, in seconds: whole minutes, up to 18 hours either way.
  int32_t utc_offset_s;
  // PAWL_FLAG_ALIGNED, PAWL_FLAG_UNLIMITED, or 0.
  uint32_t flags;
} pawl_quota;

// PAWL_OK, a refusal (positive), or a PAWL_ERR_* (negative).
typedef int32_t pawl_status;

// A rate limiter whose quota can change in use. Do not copy or move one that is in use.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[46];
} pawl_limiter;

// Where a limiter stands after a call.
typedef struct {
  // The largest cost that would be admitted next.
  uint64_t remaining;
  // The least wait after which the same call succeeds: 0 if it did, PAWL_FOREVER if waiting alone cannot
  // help. Permits always say that, since only a release frees one.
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

// What a table holds.
typedef struct {
  // The quota of a key with no rule. Every rule has this algorithm too.
  pawl_quota quota;
  // How many keys can be busy at once, at 32 bytes each, or 384 for sliding counters. An idle key takes no room. 0 means rules alone.
  uint64_t keys;
  // How many keys can have a quota of their own, at 368 bytes each.
  uint64_t rules;
  // The largest limit of a sliding window, at 32 bytes for each unit and each key. 0 means `quota.limit`.
  uint64_t max_log;
  // The key of the hash. It must be random, secret and not zero.
  uint64_t seed[2];
  // The cells that serve keys which find no room, at 8 bytes each. With none, such a key gets PAWL_ERR_FULL. In a shared
  // file 0 means PAWL_DEFAULT_OVERFLOW, and PAWL_NO_OVERFLOW none. Permits, and rules alone, have none.
  uint64_t overflow;
} pawl_table_config;

// The start of a table: a limiter for each key, all of one algorithm, in pawl_table_size bytes and with no sweeper.
// A key appears on first use, and its room is reused only once it is as new. All callers must share a clock.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[1];
} pawl_table;

// How full a table is.
typedef struct {
  // The keys that are not idle, leaving aside rules. Over 1,000 keys and rules, it is an estimate.
  uint64_t busy_keys;
  // The busy keys that the table was made for.
  uint64_t keys;
  // The keys that have a rule.
  uint64_t rules_in_use;
  // The rules that the table was made for.
  uint64_t rules;
  // The overflow cells that are not idle. Over 2,048 cells, it is an estimate.
  uint64_t busy_cells;
  // The overflow cells that the table was made with.
  uint64_t cells;
  // The calls that found no slot and went to a cell, since the table was made. A refusal counts only after a race.
  uint64_t overflowed;
} pawl_occupancy;

// A token bucket's quota, prepared once for any number of pawl_bare. It can be copied.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[20];
} pawl_bare_quota;

// A token bucket in 8 bytes, to put inside your own structs. All zeros is a full bucket, so it needs no init.
// Use it under the same pawl_bare_quota all its life. It has no cancel or set_quota.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[1];
} pawl_bare;

// A cost on one limiter, key or set of permits. Set exactly one of the three: more is PAWL_ERR_MISMATCH.
typedef struct {
  // A limiter, or null.
  pawl_limiter *limiter;
  // Permits, or null.
  pawl_permits *permits;
  // A table, or null.
  pawl_table *table;
  // The key in `table`.
  const void *key;
  // The bytes in `key`.
  size_t key_len;
  // The cost.
  uint64_t n;
} pawl_claim;

// Turns a wrapping hardware counter into nanoseconds, with no drift. Read it with pawl_counter_now_ns, from
// pawl_firmware.h. If it is null or was never initialised, it always reads 0, and limiters never refill.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[5];
} pawl_counter;

// The gaps that cancelled reservations leave in one bucket's bookings, for the next callers that fit. Start with zeros:
// this struct, and 16 bytes for each gap. To make room for more, copy it all into more zeros.
//
// Calls on one pawl_gaps, and the bucket's setters, must take turns, and nothing else may put the bucket in debt.
// Just before a change of quota, and just after it or a refund, reserve a cost of 0.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[6];
} pawl_gaps;

// What a caller asks of pawl_gaps_reserve.
typedef struct {
  // The cost.
  uint64_t n;
  // A cost to leave room for, before it.
  uint64_t ahead;
  // The longest delay that will do.
  uint64_t max_wait_ns;
  // A gap that is still to come is taken only if it is so far away. A caller that cancels on seeing any delay would
  // hold a nearer one until too late, and waste it.
  uint64_t notice_ns;
} pawl_gaps_request;

// The quota of a bucket or fixed window whose count is kept in Redis or Valkey. It can be copied.
//
// These calls keep no state and do no I/O. Times are the server's: the time in a reply, plus the monotonic time since
// it arrived. Never send a request twice, unless the server has said that it did not run it.
typedef struct PAWL_ALIGNED(8) {
  // Private.
  uint64_t opaque[20];
} pawl_remote;

// A decision on a known count, and the request that asks the server for the same.
typedef struct {
  // Where the limiter then stands.
  pawl_decision decision;
  // How long to wait before acting.
  uint64_t delay_ns;
  // The count that the call leaves.
  uint64_t count;
  // The script's one argument.
  uint8_t request[64];
} pawl_remote_step;

// What the script answered.
typedef struct {
  // The count before the call.
  uint64_t count;
  // The server's time.
  uint64_t server_now_ns;
  // PAWL_REMOTE_STORED, PAWL_REMOTE_UNCHANGED or PAWL_REMOTE_CLOCK.
  uint32_t result;
} pawl_remote_reply;

// What an opener wants of a shared file. These calls are for bindings: C programs call pawl_limiter_shared and its like.
typedef struct {
  // For a limiter or permits, only its quota and `max_log` count.
  pawl_table_config config;
  // The clock that decisions will go by. Read all three together, before waiting for the file's lock.
  uint64_t now_ns;
  // The wall clock.
  uint64_t unix_ns;
  // CLOCK_MONOTONIC.
  uint64_t uptime_ns;
  // 1 for a table. Otherwise it is permits if the quota is, or else a limiter.
  uint32_t is_table;
  // 1 if the opener holds the file's flock exclusively, and 0 if it holds it shared.
  uint32_t alone;
} pawl_file_request;

// Where the state lies in a shared file, in bytes.
typedef struct {
  // It is 0 in a file of format 1, on which no lock may be kept.
  uint64_t start;
  // If this is past the end of the file, lengthen that with zeros and ask again. An opener that is alone may cut a file
  // of format 2 off here.
  uint64_t end;
} pawl_file_extent;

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

// The memory or the file is too small, or a sliding quota has no room for its log.
#define PAWL_ERR_TOO_SMALL -3

// The memory was never initialised, or the file is not pawl's.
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

// Another call is changing or creating this limiter; if it has died, call recover.
#define PAWL_ERR_BUSY -13

// This kind of limiter does not have this operation.
#define PAWL_ERR_UNSUPPORTED -14

// More permits were released than are held.
#define PAWL_ERR_NOT_HELD -15

// The table has no room for another key or rule; make it for more, or with an overflow.
#define PAWL_ERR_FULL -16

// The table has no rule for this key.
#define PAWL_ERR_NO_KEY -17

// The key is over PAWL_MAX_KEY_LEN bytes.
#define PAWL_ERR_KEY_TOO_LONG -18

// The table's seed is zero, or none could be drawn.
#define PAWL_ERR_SEED -19

// The table or the log needs more memory than can be had.
#define PAWL_ERR_TOO_LARGE -20

// There are over PAWL_MAX_CLAIMS claims.
#define PAWL_ERR_TOO_MANY_CLAIMS -21

// The memory is damaged.
#define PAWL_ERR_DAMAGED -22

// The text is not a quota such as 100/s, 5 per 15m or 10MiB/s burst 1MiB.
#define PAWL_ERR_TEXT -23

// The text needs a period that fits, such as /s or per 15m; months are for fixed windows.
#define PAWL_ERR_TEXT_PERIOD -24

// A point or a comma in the text could mark decimals or thousands: write 1000 or 1.5.
#define PAWL_ERR_TEXT_NUMBER -25

// The text could mean bits or bytes: give bytes, as MB or MiB.
#define PAWL_ERR_TEXT_BITS -26

// The text has a fraction where only a whole number will do.
#define PAWL_ERR_TEXT_FRACTION -27

// Only a bucket takes a burst or a queue, once each and not 0, only a fixed window an alignment, and permits no period.
#define PAWL_ERR_TEXT_OPTION -28

// The text is over 256 bytes.
#define PAWL_ERR_TEXT_TOO_LONG -29

// A counter has 1 to 32 bits, and at least 1 Hz.
#define PAWL_ERR_COUNTER -30

// A prefix has at most 65536 bytes, and no brace or vertical bar.
#define PAWL_ERR_PREFIX -31

// The text names another algorithm than the program uses.
#define PAWL_ERR_TEXT_ALGORITHM -32

// The reservation was made by another limiter or key.
#define PAWL_ERR_OTHER_LIMITER -33

// An aligned window is whole minutes from UTC, up to 18 hours, and admits up to 10^9 a second.
#define PAWL_ERR_ALIGNMENT -34

// An aligned window needs the date: give it Unix times, or call set_date.
#define PAWL_ERR_NO_DATE -35

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The bytes that a limiter with this quota needs: sizeof(pawl_limiter), or more for a sliding window or counter.
// It is 0 if the quota is invalid, and init then says why.
size_t pawl_limiter_size(const pawl_quota *quota);

// Creates a limiter at `now_ns` in `size` bytes of memory that nobody else is using. A sliding window uses them all,
// so more than pawl_limiter_size leaves room to raise its limit.
pawl_status pawl_limiter_init(pawl_limiter *limiter, size_t size, const pawl_quota *quota, uint64_t now_ns);

// Creates a limiter if the memory is all zeros, or else checks that it holds one with this quota in force.
// Callers may race: while one is creating, the others get PAWL_ERR_BUSY. If it is known to be dead, call init.
pawl_status pawl_limiter_open(pawl_limiter *limiter, size_t size, const pawl_quota *quota, uint64_t now_ns);

// Checks that `size` bytes hold a whole limiter, whatever its quota. Memory from elsewhere needs this or open first.
pawl_status pawl_limiter_attach(const pawl_limiter *limiter, size_t size);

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

// Books a bucket's `n` tokens for the earliest time, if that is at most `max_wait_ns` away and the queue has room.
// On PAWL_OK, wait `reservation->delay_ns` and then act.
pawl_status pawl_limiter_reserve(pawl_limiter *limiter,
                                 uint64_t n,
                                 uint64_t max_wait_ns,
                                 uint64_t now_ns,
                                 pawl_reservation *reservation,
                                 pawl_decision *out_or_null);

// Gives the delay until a bucket has given `n` to callers who take it as it comes. It books nothing, and `n` may be over
// the burst: code that keeps its own queue of waiters asks with their total cost. For 0 it is until any debt is paid.
// It refuses if that is over `max_wait_ns` or the queue has no room, with PAWL_NEVER if even a full bucket would.
// After a refusal `*delay_ns` is PAWL_FOREVER, as it can be under a limit of 0.
pawl_status pawl_limiter_forecast(const pawl_limiter *limiter,
                                  uint64_t n,
                                  uint64_t max_wait_ns,
                                  uint64_t now_ns,
                                  uint64_t *delay_ns,
                                  pawl_decision *out_or_null);

// Gives back a reservation that was not acted on: PAWL_OK. It is PAWL_LIMITED, and the tokens stay taken, if its time
// has passed, something later is still booked, or the quota has changed. Either way a second cancel does nothing.
// A reservation of another limiter or key is PAWL_ERR_OTHER_LIMITER, and can still be cancelled where it was made.
pawl_status pawl_limiter_cancel(pawl_limiter *limiter, pawl_reservation *reservation, uint64_t now_ns);

// Gives back `n` of what was granted at `granted_at_ns`, when the real cost was lower. It stops at full.
// A bucket ignores that time. A window or a counter gives nothing back once that grant has stopped counting.
pawl_status pawl_limiter_refund(pawl_limiter *limiter, uint64_t n, uint64_t granted_at_ns, uint64_t now_ns);

// Takes `n` regardless, when the real cost was higher. A bucket goes into debt; a window is blocked for one period
// at most.
pawl_status pawl_limiter_charge(pawl_limiter *limiter, uint64_t n, uint64_t now_ns);

// Reads a bucket's exact balance, debt included.
pawl_status pawl_limiter_balance(const pawl_limiter *limiter, uint64_t now_ns, pawl_balance *out);

// Reads the quota in force.
pawl_status pawl_limiter_quota(const pawl_limiter *limiter, pawl_quota *out);

// Changes the quota from `now_ns` on, while others go on deciding. Tokens are kept up to the new burst, and debt is
// kept; so is what was granted after `now_ns`. The algorithm stays. Two setters exclude each other with PAWL_ERR_BUSY.
pawl_status pawl_limiter_set_quota(pawl_limiter *limiter, const pawl_quota *quota, uint64_t now_ns);

// set_quota, for code that reads a clock. Start with `*progress` at 0, and call it with a new reading until that is 0
// again. Seen from a stale time a later grant looks like debt, so it believes in debt only at a third reading.
// Only the last call changes anything, so you may stop before it. Any other `*progress` is PAWL_ERR_MISMATCH.
pawl_status pawl_limiter_set_quota_slice(pawl_limiter *limiter,
                                         const pawl_quota *quota,
                                         uint64_t now_ns,
                                         size_t *progress);

// Forgets all usage, and any time later than `now_ns` that a wrong clock has left. It is a setter, like set_quota.
pawl_status pawl_limiter_reset(pawl_limiter *limiter, uint64_t now_ns);

// Says that `now_ns` is `unix_ns` in Unix time, which aligned windows need to know. Until then they take times from the
// year 2000 on for Unix times, and answer PAWL_ERR_NO_DATE to earlier ones. The calls of pawl_posix.h say it for you.
// A later date can start a new window at once; under an earlier one, the newest window goes on until its end.
pawl_status pawl_limiter_set_date(pawl_limiter *limiter, uint64_t unix_ns, uint64_t now_ns);

// Clears the PAWL_ERR_BUSY left by a thread or process that died in a setter. Its change took effect wholly or not at
// all. Call this only when no setter is still alive.
pawl_status pawl_limiter_recover(pawl_limiter *limiter);

// For code that reads a clock for its callers, on a host: the word that changes with every grant, or null for a bad
// pointer. If an atomic load with acquire order gives the same before the clock is read and after a refusal, that
// refusal needs no pawl_refusal_stands.
const uint64_t *pawl_limiter_state_word(const pawl_limiter *limiter);

// Creates `limit` permits, none held, in memory that nobody else is using.
pawl_status pawl_permits_init(pawl_permits *permits, uint32_t limit);

// Creates or checks, as pawl_limiter_open does. To attach whatever the limit, see whether pawl_permits_usage succeeds.
pawl_status pawl_permits_open(pawl_permits *permits, uint32_t limit);

// Takes `n` permits: PAWL_OK, PAWL_LIMITED, or PAWL_NEVER if `n` is over the limit.
pawl_status pawl_permits_try_acquire(pawl_permits *permits, uint32_t n);

// Gives back `n` permits. More than are held is PAWL_ERR_NOT_HELD.
pawl_status pawl_permits_release(pawl_permits *permits, uint32_t n);

// Changes the limit. Below what is held, it admits nobody until enough are released.
pawl_status pawl_permits_set_limit(pawl_permits *permits, uint32_t limit);

// Reads the limit and what is held, at one instant.
pawl_status pawl_permits_usage(const pawl_permits *permits, pawl_usage *out);

// The bytes that this table needs. It is 0 if the configuration is invalid, and init then says why.
size_t pawl_table_size(const pawl_table_config *config);

// Creates a table at `now_ns` in `size` bytes of memory that nobody else is using.
pawl_status pawl_table_init(pawl_table *table, size_t size, const pawl_table_config *config, uint64_t now_ns);

// Creates or checks, as pawl_limiter_open does. All of `config` but its seed must match.
// It takes no time that grows with the table, and leaves unused memory untouched.
pawl_status pawl_table_open(pawl_table *table, size_t size, const pawl_table_config *config, uint64_t now_ns);

// Checks that `size` bytes hold a whole table, whatever its configuration.
pawl_status pawl_table_attach(const pawl_table *table, size_t size);

// Reads the quota of a key with no rule.
pawl_status pawl_table_quota(const pawl_table *table, pawl_quota *out);

// Changes the quota of every key with no rule, as pawl_limiter_set_quota does: a bucket keeps its balance. Idle keys start full.
// It visits the whole table, and each key changes at once when its turn comes.
pawl_status pawl_table_set_quota(pawl_table *table,
                                 const pawl_quota *quota,
                                 uint64_t now_ns);

// A short part of set_quota. Start with `*progress` at 0, and call it with a new time until that is 0 again; other
// setters are excluded until then. Prefer it for a large table in use: seen from one fixed time, what keys are granted
// during the change looks like debt. Any other `*progress` is PAWL_ERR_MISMATCH, and recover finishes an abandoned one.
// A call visits 1,024 slots, but each key in debt takes two more calls. The first call's quota is the one that counts.
pawl_status pawl_table_set_quota_slice(pawl_table *table, const pawl_quota *quota, uint64_t now_ns, size_t *progress);

// set_quota, but each key keeps what it has used, as with add. Use it to edit a plan.
pawl_status pawl_table_set_quota_keeping_usage(pawl_table *table, const pawl_quota *quota, uint64_t now_ns);

// A short part of set_quota_keeping_usage, which is called as set_quota_slice is.
pawl_status pawl_table_set_quota_keeping_usage_slice(pawl_table *table,
                                                     const pawl_quota *quota,
                                                     uint64_t now_ns,
                                                     size_t *progress);

// Forgets the usage of every key, and any time later than `now_ns` that a wrong clock has left. Rules and held permits
// stay. It is a setter, and visits the whole table.
pawl_status pawl_table_reset_all(pawl_table *table, uint64_t now_ns);

// A short part of reset_all, which is called as set_quota_slice is.
pawl_status pawl_table_reset_all_slice(pawl_table *table, uint64_t now_ns, size_t *progress);

// See pawl_limiter_set_date.
pawl_status pawl_table_set_date(pawl_table *table, uint64_t unix_ns, uint64_t now_ns);

// Finishes the work of a setter that died, and clears its PAWL_ERR_BUSY. No setter may still be alive.
// It also checks each rule, which attaching does not: PAWL_ERR_DAMAGED stays until that rule is deleted.
pawl_status pawl_table_recover(pawl_table *table, uint64_t now_ns);

// A short part of recover, which is called as set_quota_slice is. Prefer it for a large table in use.
pawl_status pawl_table_recover_slice(pawl_table *table, uint64_t now_ns, size_t *progress);

// Reads how full the table is. It looks at 2,048 slots and as many cells at most, so it is cheap at any size.
pawl_status pawl_table_usage(const pawl_table *table, uint64_t now_ns, pawl_occupancy *out);

// See pawl_limiter_try_acquire. A new key can also get PAWL_ERR_FULL in a table with no overflow, or PAWL_ERR_NO_KEY in a table of rules alone.
pawl_status pawl_table_try_acquire(pawl_table *table,
                                   const void *key,
                                   size_t key_len,
                                   uint64_t n,
                                   uint64_t now_ns,
                                   pawl_decision *out_or_null);

// See pawl_limiter_acquire_up_to.
pawl_status pawl_table_acquire_up_to(pawl_table *table,
                                     const void *key,
                                     size_t key_len,
                                     uint64_t n,
                                     uint64_t now_ns,
                                     uint64_t *granted,
                                     pawl_decision *out_or_null);

// See pawl_limiter_peek.
pawl_status pawl_table_peek(const pawl_table *table,
                            const void *key,
                            size_t key_len,
                            uint64_t n,
                            uint64_t now_ns,
                            pawl_decision *out_or_null);

// See pawl_limiter_reserve.
pawl_status pawl_table_reserve(pawl_table *table,
                               const void *key,
                               size_t key_len,
                               uint64_t n,
                               uint64_t max_wait_ns,
                               uint64_t now_ns,
                               pawl_reservation *reservation,
                               pawl_decision *out_or_null);

// See pawl_limiter_forecast. It does not ask whether a new key would find room.
pawl_status pawl_table_forecast(const pawl_table *table,
                                const void *key,
                                size_t key_len,
                                uint64_t n,
                                uint64_t max_wait_ns,
                                uint64_t now_ns,
                                uint64_t *delay_ns,
                                pawl_decision *out_or_null);

// See pawl_limiter_cancel.
pawl_status pawl_table_cancel(pawl_table *table,
                              const void *key,
                              size_t key_len,
                              pawl_reservation *reservation,
                              uint64_t now_ns);

// See pawl_limiter_refund. Sliding windows in a table have none, and a key in the overflow gets nothing back.
pawl_status pawl_table_refund(pawl_table *table,
                              const void *key,
                              size_t key_len,
                              uint64_t n,
                              uint64_t granted_at_ns,
                              uint64_t now_ns);

// See pawl_limiter_charge.
pawl_status pawl_table_charge(pawl_table *table, const void *key, size_t key_len, uint64_t n, uint64_t now_ns);

// See pawl_limiter_balance.
pawl_status pawl_table_balance(const pawl_table *table,
                               const void *key,
                               size_t key_len,
                               uint64_t now_ns,
                               pawl_balance *out);

// Gives back `n` of a key's permits. More than are held is PAWL_ERR_NOT_HELD.
pawl_status pawl_table_release(pawl_table *table, const void *key, size_t key_len, uint64_t n);

// Forgets a key's usage, but for held permits and what its overflow cell shares with others. It keeps its rule.
// For a key with a rule it is a setter, like add.
pawl_status pawl_table_reset(pawl_table *table, const void *key, size_t key_len, uint64_t now_ns);

// Writes 1 if a key has no slot and would find none, so that a call on it goes to its overflow cell; or else 0.
pawl_status pawl_table_overflows(const pawl_table *table,
                                 const void *key,
                                 size_t key_len,
                                 uint64_t now_ns,
                                 uint32_t *out);

// Reads a key's quota: its rule, or else the table's.
pawl_status pawl_table_key_quota(const pawl_table *table, const void *key, size_t key_len, pawl_quota *out);

// Gives a key a quota of its own, or changes it, keeping what the key has used: 4 of 30, raised to 5,000, leaves 4,996.
// A rule's fixed windows follow the table's alignment; with none, they start when the rule is created.
// A table's setters exclude each other with PAWL_ERR_BUSY.
pawl_status pawl_table_add(pawl_table *table,
                           const void *key,
                           size_t key_len,
                           const pawl_quota *quota,
                           uint64_t now_ns);

// add, for code that reads a clock. See pawl_limiter_set_quota_slice.
pawl_status pawl_table_add_slice(pawl_table *table,
                                 const void *key,
                                 size_t key_len,
                                 const pawl_quota *quota,
                                 uint64_t now_ns,
                                 size_t *progress);

// Like add, but it forgets the key's usage, and starts afresh its windows that are not aligned. Held permits stay held.
pawl_status pawl_table_set(pawl_table *table,
                           const void *key,
                           size_t key_len,
                           const pawl_quota *quota,
                           uint64_t now_ns);

// Puts a key back under the table's quota, keeping what it has used, as add does.
pawl_status pawl_table_remove_rule(pawl_table *table, const void *key, size_t key_len, uint64_t now_ns);

// remove_rule, for code that reads a clock. See pawl_limiter_set_quota_slice.
pawl_status pawl_table_remove_rule_slice(pawl_table *table,
                                         const void *key,
                                         size_t key_len,
                                         uint64_t now_ns,
                                         size_t *progress);

// Forgets a key's rule and its usage. Held permits stay held.
pawl_status pawl_table_del(pawl_table *table, const void *key, size_t key_len);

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

// Takes every claim, or none. The outputs name one claim and give its decision: after a refusal the one with the
// longest wait, and after success the one with the least remaining. Unlike other outputs, the index
// is written after an error too.
//
// A call that loses a race half way gives back what it can, but earlier limiters may keep the cost until they refill.
// So put the most contended one last. No limit is ever exceeded. All the limiters must be on one clock.
pawl_status pawl_try_acquire_all(const pawl_claim *claims,
                                 size_t count,
                                 uint64_t now_ns,
                                 size_t *index_or_null,
                                 pawl_decision *out_or_null);

// pawl_try_acquire_all, for a waiter whose turn came at `*since_ns`. Its buckets are charged as of the earliest time
// from then on at which all of them had room, so a timer that fires late does not lower their rate. After PAWL_OK that
// time is in `*since_ns`. The other claims are decided at `now_ns`, and all waits count from `now_ns`.
//
// A bucket's bound holds for those times, and `remaining` is as of then. So `*since_ns` must be no earlier than the
// waiter's arrival, nor than the last waiter's time. A refusal may name a claim whose wait is not the longest.
pawl_status pawl_try_acquire_all_since(const pawl_claim *claims,
                                       size_t count,
                                       uint64_t *since_ns,
                                       uint64_t now_ns,
                                       size_t *index_or_null,
                                       pawl_decision *out_or_null);

// Reads a quota such as "100/s", "5 per 15m", "10MiB/s burst 1MiB", "1000/day UTC" or "unlimited".
// The text gives the numbers, and you name the algorithm, or pass PAWL_ANY_ALGORITHM. Permits are just a number.
// Letter case, spaces and the spelling of units do not matter.
// Text that could mean two things, such as "1.000/s" or "10Mb/s", is an error. So is text that names another
// algorithm, as "5/15m sliding window" can.
// After an error, `*error_at_or_null` is the byte at which the trouble starts.
pawl_status pawl_quota_parse(uint32_t algorithm,
                             const char *text,
                             size_t text_len,
                             pawl_quota *out,
                             size_t *error_at_or_null);

// Writes a quota as text, such as "10/s burst 20", and then a NUL. `*len` is the room in `text`, and then the text's
// length without the NUL. PAWL_MAX_TEXT_LEN bytes always suffice. After an error nothing has been written.
// Unless `named` is 0, the text names every algorithm but the token bucket, so PAWL_ANY_ALGORITHM reads it back.
pawl_status pawl_quota_format(const pawl_quota *quota, uint32_t named, char *text, size_t *len);

// For code that reads a clock for its callers. Another thread can get in between the reading and the call, and the
// call may then be refused although there is room. So after PAWL_LIMITED at `then_ns`, read the clock again and ask.
// 1: the refusal stands, and its waits now count from `now_ns`. 0: its wait is over, so repeat the call at `now_ns`.
// It grants nothing itself. It needs the refusal's own decision: a null gives 1.
uint32_t pawl_refusal_stands(pawl_decision *refusal, uint64_t then_ns, uint64_t now_ns);

// For a counter of 1 to 32 `bits` that counts up `hz` times a second. For one that counts down, read `~value`.
pawl_status pawl_counter_init(pawl_counter *counter, uint32_t bits, uint32_t hz);

// How long the counter takes to wrap. Read it more often than this, or it loses whole wraps, and limiters refill late.
uint64_t pawl_counter_wrap_ns(const pawl_counter *counter);

// The first half of pawl_counter_now_ns: call it before reading the hardware.
uint64_t pawl_counter_mark(const pawl_counter *counter);

// The second half of pawl_counter_now_ns: the time of a reading that was taken after `mark`.
uint64_t pawl_counter_ns(pawl_counter *counter, uint64_t mark, uint32_t reading);

// Writes the usage of a bucket or a fixed window into `bytes`, to carry it across a reboot.
pawl_status pawl_limiter_save(const pawl_limiter *limiter, uint64_t now_ns, void *bytes, size_t size);

// Replaces a limiter's usage with what was saved `slept_ns` ago. The clock may have started again since.
// Damaged bytes are PAWL_ERR_DAMAGED, and those saved under another quota PAWL_ERR_MISMATCH. It is a setter.
pawl_status pawl_limiter_restore(pawl_limiter *limiter,
                                 const void *bytes,
                                 size_t size,
                                 uint64_t slept_ns,
                                 uint64_t now_ns);

// See pawl_limiter_save.
pawl_status pawl_bare_save(const pawl_bare *bare,
                           const pawl_bare_quota *quota,
                           uint64_t now_ns,
                           void *bytes,
                           size_t size);

// See pawl_limiter_restore.
pawl_status pawl_bare_restore(pawl_bare *bare,
                              const pawl_bare_quota *quota,
                              const void *bytes,
                              size_t size,
                              uint64_t slept_ns,
                              uint64_t now_ns);

// For code that keeps a queue of waiters: peek, for a caller that must leave room for the cost that is `ahead` of it.
// `remaining` leaves that out. The wait supposes that they all stay: it is exact for a bucket, and the least possible
// for a window. It is PAWL_NEVER only if `n` alone is.
pawl_status pawl_limiter_peek_behind(const pawl_limiter *limiter,
                                     uint64_t n,
                                     uint64_t ahead,
                                     uint64_t now_ns,
                                     pawl_decision *out_or_null);

// See pawl_limiter_peek_behind.
pawl_status pawl_table_peek_behind(const pawl_table *table,
                                   const void *key,
                                   size_t key_len,
                                   uint64_t n,
                                   uint64_t ahead,
                                   uint64_t now_ns,
                                   pawl_decision *out_or_null);

// Moves `*ready_at_ns`, the time of a booking that was made under `*quota`, to when its tokens come now, and puts the
// quota in force in `*quota`. After a change of rate, what was still owed comes at the new one. It is never later than
// when all debt is paid. Call it after each change of rate: of several it sees only the last, and may answer too early.
pawl_status pawl_limiter_retime(const pawl_limiter *limiter, pawl_quota *quota, uint64_t *ready_at_ns, uint64_t now_ns);

// See pawl_limiter_retime.
pawl_status pawl_table_retime(const pawl_table *table,
                              const void *key,
                              size_t key_len,
                              pawl_quota *quota,
                              uint64_t *ready_at_ns,
                              uint64_t now_ns);

// Books the earliest tokens that suit the request. The quota's queue does not bound it. Only pawl_gaps_cancel takes the
// reservation back. After PAWL_LIMITED, its `delay_ns` is by how much it would be too late. With no gaps and no wait, it
// need not take turns.
pawl_status pawl_gaps_reserve(pawl_gaps *gaps_or_null,
                              size_t size,
                              pawl_limiter *limiter,
                              const pawl_gaps_request *request,
                              uint64_t now_ns,
                              pawl_reservation *reservation);

// Gives back a reservation of pawl_gaps_reserve, whatever is booked behind it: PAWL_OK. It is PAWL_LIMITED if its time
// has passed. Either way a second cancel does nothing. It cannot tell a reservation of another bucket.
pawl_status pawl_gaps_cancel(pawl_gaps *gaps_or_null,
                             size_t size,
                             pawl_limiter *limiter,
                             pawl_reservation *reservation,
                             uint64_t now_ns);

// Reads the bucket's balance, with the gaps as credit.
pawl_status pawl_gaps_balance(const pawl_gaps *gaps_or_null,
                              size_t size,
                              const pawl_limiter *limiter,
                              uint64_t now_ns,
                              pawl_balance *out);

// How many gaps there are, or 0 for a bad pointer. The next call adds at most one, which is lost if there is no room.
size_t pawl_gaps_count(const pawl_gaps *gaps_or_null, size_t size);

// The server's Lua script. It takes a name as its one key and a request as its one argument, and returns a reply.
const char *pawl_remote_script(void);

// Prepares the quota of a bucket or a fixed window. Windows start at multiples of the period in Unix time.
pawl_status pawl_remote_init(pawl_remote *remote, const pawl_quota *quota);

// Writes the server's name for `key`, with no NUL. `*len` is the room in `name`, and then the name's length.
// The name holds the format's version and the quota, and no key can reach another prefix or choose a cluster slot.
// After an error `name` holds nothing useful.
pawl_status pawl_remote_name(const pawl_remote *remote,
                             const char *prefix,
                             size_t prefix_len,
                             const void *key,
                             size_t key_len,
                             char *name,
                             size_t *len);

// Decides on the last `count` that is known for a key, or 0. Counts only rise, so a refusal stands with no round trip.
// On PAWL_OK, send `out->request`. With a `max_wait_ns` a bucket books, as reserve does.
// With an `n` of 0 it only reads.
pawl_status pawl_remote_decide(const pawl_remote *remote,
                               uint64_t count,
                               uint64_t n,
                               uint64_t max_wait_ns,
                               uint64_t now_ns,
                               pawl_remote_step *out);

// See pawl_limiter_peek.
pawl_status pawl_remote_peek(const pawl_remote *remote,
                             uint64_t count,
                             uint64_t n,
                             uint64_t now_ns,
                             pawl_decision *out_or_null);

// Reads the script's reply. A value on the server that is not a count is PAWL_ERR_DAMAGED.
pawl_status pawl_remote_read(const void *bytes, size_t len, pawl_remote_reply *out);

// Opens the file of `size` bytes that is mapped at `file`, which may be null if it is empty. Its time grows with the file.
//
// Try for the exclusive lock, and if you get it, call this and unlock. Then try for the shared lock, map the file anew
// and call it again. Keep that lock while the file is mapped. If it is refused, or after PAWL_ERR_BUSY, unlock, pause
// and start again. If you got only the shared lock, unlock and try both once more: a lone opener may just have died.
pawl_status pawl_file_open(void *file,
                           size_t size,
                           const pawl_file_request *request,
                           pawl_file_extent *out);

// After PAWL_ERR_MISMATCH, writes what the file holds and what was asked for, with no NUL. `text` has
// PAWL_MAX_MISMATCH_LEN bytes, and `*len` becomes the length.
pawl_status pawl_file_mismatch(const void *file,
                               size_t size,
                               const pawl_file_request *request,
                               char *text,
                               size_t *len);

// A status in words. The text is never null, and lives for ever.
const char *pawl_status_text(pawl_status status);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* PAWL_H */
