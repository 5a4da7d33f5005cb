// The plan, the keys, and the making of each kind of subject.
#ifndef SUBJECTS_H
#define SUBJECTS_H

#include "peer.h"
#include "rig.h"

#include <sys/mman.h>

typedef enum { LIMITER, BARE, PERMITS, TABLE, PEER, KEYED_PEER, KINDS } kind;

typedef struct {
  const void *bytes;
  size_t len;
} key;

// benches/go/report/plan.go works these out, and says what each means.
static struct {
  uint64_t burst, cost, max_wait, start, step, keys, capacity, filled, fill_cost;
  bool rules, in_turn;
  pawl_status expected;
} plan;

// The two quotas that a setter goes between, for pawl and for a peer.
static pawl_quota quotas[2];
static const peer_quota *peer_quotas[2];
static pawl_bare_quota bare_quota;
static char quota_text[32];
static peer_library peer;
// Null if the keys are integers.
static key *texts;

static const char *setting(const char *name) {
  const char *value = getenv(name);
  require(value != NULL, "a setting is missing: run scripts/bench");
  return value;
}

static uint64_t number(const char *name) { return strtoull(setting(name), NULL, 10); }

static bool is(const char *name, const char *value) { return strcmp(setting(name), value) == 0; }

static void require_ok(pawl_status status) {
  if (status != PAWL_OK) require(false, pawl_posix_status_text(status));  // Finding the text would be timed too.
}

// Distinct IPv4 addresses of 7 to 15 bytes, padded in front to `least` bytes.
static void make_texts(size_t least) {
  size_t room = least > 16 ? least : 16;
  char *next = malloc(plan.keys * room), address[16];
  texts = calloc(plan.keys, sizeof *texts);
  require(next != NULL && texts != NULL, "no memory for the keys");
  for (uint32_t i = 0; i < plan.keys; i++, next += room) {
    uint32_t bits = i * UINT32_C(0x9e3779b1);
    size_t len = (size_t)sprintf(address, "%u.%u.%u.%u", bits >> 24, bits >> 16 & 255, bits >> 8 & 255, bits & 255);
    texts[i] = (key){next, len > least ? len : least};
    memset(next, '/', room);
    memcpy(next + texts[i].len - len, address, len);
  }
}

static kind read_plan(void) {
  plan.burst = number("BURST"), plan.cost = number("COST"), plan.max_wait = number("MAX_WAIT");
  plan.start = number("START"), plan.step = number("STEP");
  plan.keys = number("KEYS"), plan.capacity = number("CAPACITY"), plan.rules = number("RULES");
  plan.filled = number("FILLED"), plan.fill_cost = number("FILL_COST"), plan.in_turn = number("IN_TURN");
  plan.expected = number("ADMITS") ? PAWL_OK : PAWL_LIMITED;
  for (size_t i = 0; i < 2; i++) {
    uint64_t limit = number("LIMIT") - i, period = number("PERIOD"), queue = number("QUEUE");
    quotas[i] = is("ALGORITHM", "fixed")     ? (pawl_quota)PAWL_QUOTA_FIXED_WINDOW(limit, period)
                : is("ALGORITHM", "sliding") ? (pawl_quota)PAWL_QUOTA_SLIDING_WINDOW(limit, period)
                : is("ALGORITHM", "permits") ? (pawl_quota)PAWL_QUOTA_PERMITS(limit)
                                             : (pawl_quota){PAWL_TOKEN_BUCKET, limit, period, plan.burst, queue};
    peer_quotas[i] = peer_plan(i);
  }
  snprintf(quota_text, sizeof quota_text, "%s/s", setting("LIMIT"));
  if (is("KEY_TYPE", "str")) {
    make_texts(number("KEY_LEN"));
  }
  bool alone = is("KEY_TYPE", "alone");
  if (!is("SUBJECT", "pawl")) {
    peer = peer_calls(peer_quotas[0]);
    return alone ? PEER : KEYED_PEER;
  }
  if (is("ALGORITHM", "bare")) {
    require_ok(pawl_bare_quota_init(&bare_quota, &quotas[0], 0));
    return BARE;
  }
  return !alone ? TABLE : is("ALGORITHM", "permits") ? PERMITS : LIMITER;
}

// A subject on the heap, as a peer's is, or in a mapping of `size` bytes.
typedef struct {
  void *state;
  size_t size;
} subject;

static subject make_table(void) {
  pawl_table_config config = {.quota = quotas[0]};
  *(plan.rules ? &config.rules : &config.keys) = plan.capacity;
  require_ok(pawl_random_seed(config.seed));
  size_t size = pawl_table_size(&config);
  void *table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(table != MAP_FAILED, "no memory for the table");
  // Only a hint, and the one that Rust's Table::allocate gives.
  (void)madvise(table, size, MADV_HUGEPAGE);
  require_ok(pawl_table_open(table, size, &config, 0));
  return (subject){table, size};
}

// A null from malloc needs no check here: pawl reports it.
static inline subject make(kind kind) {
  subject made = {0};
  if (kind == LIMITER) {
    size_t size = pawl_limiter_size(&quotas[0]);
    require_ok(pawl_limiter_init(made.state = malloc(size), size, &quotas[0], 0));
  } else if (kind == PERMITS) {
    require_ok(pawl_permits_init(made.state = malloc(sizeof(pawl_permits)), (uint32_t)quotas[0].limit));
  } else if (kind == TABLE) {
    made = make_table();
  } else {
    made.state = kind == BARE ? calloc(1, sizeof(pawl_bare)) : peer.create(peer_quotas[0]);
  }
  return made;
}

static inline void destroy(kind kind, subject made) {
  if (kind == TABLE) {
    munmap(made.state, made.size);
  } else {
    (kind >= PEER ? peer.destroy : free)(made.state);
  }
}

#endif
