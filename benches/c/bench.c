// Sets up the benchmark that the environment describes, and times a run for each number of calls in its input.
// The operations are those of benches/rust/src/ops.rs. scripts/bench drives it.
#define _GNU_SOURCE

#include "subjects.h"

#include <inttypes.h>

// Each loop is compiled for one operation and one kind of subject, so no choice between them is timed.
#define INLINE static inline __attribute__((always_inline))

#define OPERATIONS(X)                                                                                                  \
  X(ALLOW, "allow") X(CLOCKED, "allow@clock") X(DECIDE, "decide") X(PEEK, "peek") X(UP_TO, "upto")                     \
  X(RESERVE, "reserve") X(CANCEL, "cancel") X(REFUND, "refund") X(CHARGE, "charge") X(BALANCE, "balance")              \
  X(RESET, "reset") X(HOLD, "hold") X(ALL, "all") X(QUOTA, "quota") X(ADD, "add") X(SET, "set") X(DEL, "del")          \
  X(CREATE, "create") X(PARSE, "parse")

#define ENUMERATE(op, name) op,
typedef enum { OPERATIONS(ENUMERATE) } operation;

// The subject, and a second one for ALL.
static void *first_subject, *second_subject;

// Where `kind`, the subject `s` and the key `k` are in scope: a call on a limiter or a key, and one on a peer.
#define PAWL(call, ...)                                                                                                \
  (kind == TABLE ? pawl_table_##call(s, k.bytes, k.len, __VA_ARGS__) : pawl_limiter_##call(s, __VA_ARGS__))
#define RIVAL(call, ...) peer.call(s, k.bytes, k.len, __VA_ARGS__)
#define EITHER(ours, theirs) (kind < PEER ? (ours) : (theirs))

INLINE pawl_status allow(kind kind, void *s, key k, uint64_t n, uint64_t now) {
  return kind == BARE      ? pawl_bare_try_acquire(s, &bare_quota, n, now, NULL)
         : kind == PERMITS ? pawl_permits_try_acquire(s, (uint32_t)n)
                           : EITHER(PAWL(try_acquire, n, now, NULL), RIVAL(allow, n, now));
}

INLINE pawl_status allow_now(kind kind, void *s, key k, uint64_t n) {
  return EITHER(PAWL(try_acquire_now, n, NULL), RIVAL(allow_now, n));
}

INLINE pawl_status release(kind kind, void *s, key k) {
  return kind == PERMITS ? pawl_permits_release(s, 1)
                         : EITHER(pawl_table_release(s, k.bytes, k.len, 1), RIVAL(release, 1));
}

INLINE pawl_status reserve(kind kind, void *s, key k, uint64_t now, pawl_reservation *booked) {
  return EITHER(PAWL(reserve, 1, plan.max_wait, now, booked, NULL), RIVAL(reserve, 1, plan.max_wait, now, booked));
}

INLINE pawl_status add(kind kind, void *s, key k, size_t which, uint64_t now) {
  return EITHER(pawl_table_add(s, k.bytes, k.len, &quotas[which], now), RIVAL(add, peer_quotas[which], now));
}

INLINE pawl_status set_quota(kind kind, void *s, size_t which, uint64_t now) {
  return kind == PERMITS ? pawl_permits_set_limit(s, (uint32_t)quotas[which].limit)
         : kind == TABLE ? pawl_table_set_quota(s, &quotas[which], now)
         : kind < PEER   ? pawl_limiter_set_quota(s, &quotas[which], now)
                         : peer.set_quota(s, peer_quotas[which], now);
}

INLINE pawl_claim claim(kind kind, void *s, key k) {
  return kind == TABLE ? (pawl_claim){.table = s, .key = k.bytes, .key_len = k.len, .n = 1}
                       : (pawl_claim){.limiter = s, .n = 1};
}

INLINE bool answered(pawl_status status, const pawl_decision *decision) {
  return status == plan.expected && (decision->retry_after_ns == 0) == (status == PAWL_OK);
}

// Says whether the answer was the right one.
INLINE bool perform(operation op, kind kind, key k, uint64_t now, size_t which) {
  void *s = first_subject;
  pawl_decision decision;
  pawl_reservation booked;
  switch (op) {
  case ALLOW: {
    // A full table has its own refusal.
    pawl_status status = allow(kind, s, k, plan.cost, now);
    return status == plan.expected || (kind == TABLE && status == PAWL_ERR_FULL && plan.filled > plan.capacity);
  }
  case CLOCKED:
    return allow_now(kind, s, k, 1) == plan.expected;
  case DECIDE:
    return answered(EITHER(PAWL(try_acquire, 1, now, &decision), RIVAL(decide, 1, now, &decision)), &decision);
  case PEEK:
    return answered(EITHER(PAWL(peek, 1, now, &decision), RIVAL(peek, 1, now, &decision)), &decision);
  case UP_TO: {
    uint64_t granted;
    pawl_status status =
        EITHER(PAWL(acquire_up_to, plan.burst, now, &granted, NULL), RIVAL(up_to, plan.burst, now, &granted));
    return status == plan.expected && (granted > 0) == (status == PAWL_OK);
  }
  case RESERVE:
    return reserve(kind, s, k, now, &booked) == plan.expected;
  case CANCEL:
    return reserve(kind, s, k, now, &booked) == PAWL_OK &&
           EITHER(PAWL(cancel, &booked, now), RIVAL(cancel, &booked, now)) == PAWL_OK;
  case REFUND:
    return allow(kind, s, k, plan.cost, now) == PAWL_OK &&
           EITHER(PAWL(refund, plan.cost, now, now), RIVAL(refund, plan.cost, now)) == PAWL_OK;
  case CHARGE:
    return EITHER(PAWL(charge, plan.cost, now), RIVAL(charge, plan.cost, now)) == PAWL_OK;
  case BALANCE: {
    pawl_balance balance = {.ticks_per_token = 1};
    return EITHER(PAWL(balance, now, &balance), RIVAL(balance, now, &balance.ticks)) == PAWL_OK &&
           (uint64_t)balance.ticks == plan.burst * balance.ticks_per_token;
  }
  case RESET:
    return EITHER(PAWL(reset, now), RIVAL(reset, now)) == PAWL_OK && allow(kind, s, k, 1, now) == PAWL_OK;
  case HOLD: {
    pawl_status status = allow(kind, s, k, 1, 0);
    return status == plan.expected && (status != PAWL_OK || release(kind, s, k) == PAWL_OK);
  }
  case ALL: {
    pawl_claim claims[] = {claim(kind, s, k), claim(kind, second_subject, k)};
    return plan.expected ==
           EITHER(pawl_try_acquire_all(claims, 2, now, NULL, NULL), RIVAL(all, second_subject, 1, now));
  }
  case QUOTA:
    return set_quota(kind, s, which, now) == PAWL_OK;
  case ADD:
    return add(kind, s, k, which, now) == PAWL_OK;
  case SET:
    return PAWL_OK ==
           EITHER(pawl_table_set(s, k.bytes, k.len, &quotas[which], now), RIVAL(set, peer_quotas[which], now));
  case DEL:
    return EITHER(pawl_table_del(s, k.bytes, k.len), peer.del(s, k.bytes, k.len)) == PAWL_OK &&
           add(kind, s, k, which, now) == PAWL_OK;
  case CREATE: {
    subject made = make(kind);
    pawl_status status = allow(kind, made.state, k, 1, 0);
    destroy(kind, made);
    return status == PAWL_OK;
  }
  case PARSE: {
    pawl_quota quota;
    size_t len = strlen(quota_text);
    return EITHER(pawl_quota_parse(PAWL_TOKEN_BUCKET, quota_text, len, &quota, NULL) == PAWL_OK ? quota.limit : 0,
                  peer.parse(quota_text, len)) == quotas[0].limit;
  }
  }
  return false;
}

INLINE key key_of(kind kind, const uint64_t *number) {
  return kind != TABLE && kind != KEYED_PEER ? (key){0} : texts ? texts[*number] : (key){number, sizeof *number};
}

// The number of the key that a call visits.
INLINE uint64_t visit(uint64_t index) {
  uint64_t mixed = index * UINT64_C(0x9e3779b97f4a7c15);
  return plan.in_turn ? (uint32_t)index % (uint32_t)plan.keys
                      : (((mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32) * plan.keys) >> 32;
}

INLINE uint64_t each(operation op, kind kind, uint64_t first, uint64_t calls) {
  uint64_t right = 0, step = plan.step, now = plan.start + first * step;
  for (uint64_t index = first; index < first + calls; index++) {
    uint64_t number = kind == TABLE || kind == KEYED_PEER ? visit(index) : 0;
    right += perform(op, kind, key_of(kind, &number), now += step, index % 2);
  }
  return right;
}

#define EACH_KIND(X, op) X(op, LIMITER) X(op, BARE) X(op, PERMITS) X(op, TABLE) X(op, PEER) X(op, KEYED_PEER)
#define DEFINE_LOOP(op, kind)                                                                                          \
  static uint64_t op##_##kind(uint64_t first, uint64_t calls) { return each(op, kind, first, calls); }
#define DEFINE_LOOPS(op, name) EACH_KIND(DEFINE_LOOP, op)
OPERATIONS(DEFINE_LOOPS)

#define LIST_LOOP(op, kind) [kind] = op##_##kind,
#define LIST_LOOPS(op, name) {name, {EACH_KIND(LIST_LOOP, op)}},
static const struct {
  const char *name;
  batch *loops[KINDS];
} operations[] = {OPERATIONS(LIST_LOOPS)};

// A subject whose first keys have been used.
static void *filled(kind kind) {
  void *s = make(kind).state;
  bool clocked = is("OP", "allow@clock");
  for (uint64_t turn = 0; turn < plan.filled; turn++) {
    // The stride is a prime, so that a peer's copies of the keys do not lie in the order of the visits.
    uint64_t number = turn * 7919 % plan.filled;
    key k = key_of(kind, &number);
    require(!plan.rules || add(kind, s, k, 0, 0) == PAWL_OK, "a rule was refused");
    pawl_status status = clocked ? allow_now(kind, s, k, plan.fill_cost) : allow(kind, s, k, plan.fill_cost, 0);
    require(status == PAWL_OK || turn >= plan.capacity, "a new key was refused");
  }
  return s;
}

int main(void) {
  kind kind = read_plan();
  batch *loop = NULL;
  for (size_t i = 0; i < sizeof operations / sizeof *operations; i++) {
    loop = is("OP", operations[i].name) ? operations[i].loops[kind] : loop;
  }
  require(loop != NULL, "there is no such operation");
  first_subject = filled(kind);
  second_subject = is("OP", "all") ? filled(kind) : NULL;
  unsigned threads = (unsigned)number("THREADS");
  for (uint64_t first = plan.filled, goal; scanf("%" SCNu64, &goal) == 1; first += goal) {
    run(&(race){.loop = loop, .threads = threads, .tail = number("TAIL"), .first = first, .goal = goal});
  }
  return 0;
}
