#include "replay.h"

#include <pawl.h>
#include <string.h>

enum { MAX_NUMBERS = 10, MAX_VERB = 32, SLOTS = 8, CLAIMS = 4 };

typedef struct {
  uint64_t at[MAX_NUMBERS];
  size_t count;
} numbers;

typedef struct {
  char verb[MAX_VERB];
  numbers arguments, expected, answer;
} line;

typedef struct {
  // The largest log and table in the vectors.
  pawl_limiter limiter[PAWL_COUNT(pawl_limiter, PAWL_SLIDING_WINDOW_SIZE(60))];
  pawl_table table[PAWL_COUNT(pawl_table, PAWL_TABLE_SIZE(4, 2, 3))];
  uint8_t key[8], claim_keys[CLAIMS][8];
  pawl_claim claims[CLAIMS];
  size_t claim_count;
  pawl_bare bare;
  pawl_bare_quota bare_quota;
  int is_bare, is_key;
  pawl_permits permits;
  pawl_reservation slots[SLOTS];
} subjects;

#define KEY(s) (s)->table, (s)->key, sizeof(s)->key

// Calls the operation on the selected key, or else on whichever limiter was created last.
#define BUCKET(s, operation, ...)                                                  \
  ((s)->is_key    ? pawl_table_##operation(KEY(s), __VA_ARGS__)                    \
   : (s)->is_bare ? pawl_bare_##operation(&(s)->bare, &(s)->bare_quota, __VA_ARGS__) \
                  : pawl_limiter_##operation((s)->limiter, __VA_ARGS__))

static int is(const line *l, const char *verb, size_t arguments) {
  return strcmp(l->verb, verb) == 0 && l->arguments.count == arguments;
}

static void put(line *l, uint64_t number) { l->answer.at[l->answer.count++] = number; }

// Returns whether more of the answer follows.
static int put_status(line *l, pawl_status status) {
  put(l, (uint64_t)(status < 0 ? 100 - status : status));
  return status >= 0;
}

static void put_decision(line *l, pawl_status status, const pawl_decision *decision) {
  if (!put_status(l, status)) return;
  put(l, decision->remaining);
  put(l, decision->retry_after_ns);
  put(l, decision->reset_after_ns);
}

static void put_quota(line *l, pawl_status status, const pawl_quota *quota) {
  if (!put_status(l, status)) return;
  put(l, quota->algorithm);
  put(l, quota->limit);
  put(l, quota->period_ns);
  put(l, quota->burst);
  put(l, quota->queue);
}

static void run_setup(subjects *s, line *l) {
  const uint64_t *a = l->arguments.at;
  pawl_quota quota = {(uint32_t)a[0], a[1], a[2], a[3], a[4], 0, 0};
  if (is(l, "init", 6)) {
    size_t size = pawl_limiter_size(&quota);
    if (size == 0 || size > sizeof s->limiter) size = sizeof s->limiter;
    if (put_status(l, pawl_limiter_init(s->limiter, size, &quota, a[5]))) s->is_bare = s->is_key = 0;
  } else if (is(l, "bare_init", 6)) {
    if (!put_status(l, pawl_bare_quota_init(&s->bare_quota, &quota, a[5]))) return;
    memset(&s->bare, 0, sizeof s->bare);
    s->is_bare = 1;
  } else if (is(l, "set_quota", 6)) {
    put_status(l, pawl_limiter_set_quota(s->limiter, &quota, a[5]));
  } else if (is(l, "quota", 0)) {
    put_quota(l, s->is_key ? pawl_table_key_quota(KEY(s), &quota) : pawl_limiter_quota(s->limiter, &quota), &quota);
  } else if (is(l, "reset", 1) && s->is_key) {
    put_status(l, pawl_table_reset(KEY(s), a[0]));
  } else if (is(l, "reset", 1)) {
    put_status(l, s->is_bare ? pawl_bare_reset(&s->bare, &s->bare_quota) : pawl_limiter_reset(s->limiter, a[0]));
  } else if (is(l, "recover", 0)) {
    put_status(l, pawl_limiter_recover(s->limiter));
  }
}

static void run_decision(subjects *s, line *l) {
  const uint64_t *a = l->arguments.at;
  pawl_decision decision;
  if (is(l, "allow", 2)) {
    put(l, BUCKET(s, try_acquire, a[0], a[1], NULL) == PAWL_OK);
  } else if (is(l, "try_acquire", 2)) {
    put_decision(l, BUCKET(s, try_acquire, a[0], a[1], &decision), &decision);
  } else if (is(l, "peek", 2)) {
    put_decision(l, BUCKET(s, peek, a[0], a[1], &decision), &decision);
  } else if (is(l, "acquire_up_to", 2)) {
    uint64_t granted;
    if (put_status(l, BUCKET(s, acquire_up_to, a[0], a[1], &granted, NULL))) put(l, granted);
  } else if (is(l, "reserve", 4) && a[0] < SLOTS) {
    pawl_reservation booked;
    pawl_status status = BUCKET(s, reserve, a[1], a[2], a[3], &booked, &decision);
    put_decision(l, status, &decision);
    if (status != PAWL_OK) return;
    s->slots[a[0]] = booked;
    put(l, booked.delay_ns);
    put(l, booked.ready_at_ns);
  } else if (is(l, "cancel", 2) && a[0] < SLOTS) {
    pawl_reservation *booked = &s->slots[a[0]];
    put_status(l, s->is_key ? pawl_table_cancel(KEY(s), booked, a[1]) : pawl_limiter_cancel(s->limiter, booked, a[1]));
  } else if (is(l, "refund", 3) && s->is_key) {
    put_status(l, pawl_table_refund(KEY(s), a[0], a[1], a[2]));
  } else if (is(l, "refund", 3)) {
    put_status(l, s->is_bare ? pawl_bare_refund(&s->bare, &s->bare_quota, a[0], a[2])
                             : pawl_limiter_refund(s->limiter, a[0], a[1], a[2]));
  } else if (is(l, "charge", 2)) {
    put_status(l, BUCKET(s, charge, a[0], a[1]));
  } else if (is(l, "balance", 1)) {
    pawl_balance balance;
    if (!put_status(l, BUCKET(s, balance, a[0], &balance))) return;
    put(l, balance.ticks < 0);
    put(l, (uint64_t)(balance.ticks < 0 ? -balance.ticks : balance.ticks));
    put(l, balance.ticks_per_token);
  }
}

static void run_permits(subjects *s, line *l) {
  uint32_t n = (uint32_t)l->arguments.at[0];
  pawl_usage usage;
  if (is(l, "permits_init", 1)) put_status(l, pawl_permits_init(&s->permits, n));
  if (is(l, "permits_try_acquire", 1)) put_status(l, pawl_permits_try_acquire(&s->permits, n));
  if (is(l, "permits_release", 1)) put_status(l, pawl_permits_release(&s->permits, n));
  if (is(l, "permits_set_limit", 1)) put_status(l, pawl_permits_set_limit(&s->permits, n));
  if (is(l, "permits_usage", 0) && put_status(l, pawl_permits_usage(&s->permits, &usage))) {
    put(l, usage.limit);
    put(l, usage.held);
    put(l, usage.remaining);
  }
}

static void encode_key(uint8_t key[8], uint64_t number) {
  for (size_t i = 0; i < 8; i++) key[i] = (uint8_t)(number >> 8 * i);
}

static void run_table(subjects *s, line *l) {
  const uint64_t *a = l->arguments.at;
  pawl_quota quota = {(uint32_t)a[0], a[1], a[2], a[3], a[4], 0, 0};
  pawl_occupancy load;
  if (is(l, "table_init", 10)) {
    pawl_table_config config = {quota, a[5], a[6], a[7], {a[8], a[8]}, 0};
    if (put_status(l, pawl_table_init(s->table, sizeof s->table, &config, a[9]))) s->is_key = 0;
  }
  if (is(l, "key", 1)) {
    encode_key(s->key, a[0]);
    s->is_key = 1;
    put(l, 0);
  }
  if (is(l, "release", 1)) put_status(l, pawl_table_release(KEY(s), a[0]));
  if (is(l, "add", 6)) put_status(l, pawl_table_add(KEY(s), &quota, a[5]));
  if (is(l, "set", 6)) put_status(l, pawl_table_set(KEY(s), &quota, a[5]));
  if (is(l, "del", 0)) put_status(l, pawl_table_del(KEY(s)));
  if (is(l, "table_quota", 0)) put_quota(l, pawl_table_quota(s->table, &quota), &quota);
  if (is(l, "table_set_quota", 6)) put_status(l, pawl_table_set_quota(s->table, &quota, a[5]));
  if (is(l, "table_recover", 1)) put_status(l, pawl_table_recover(s->table, a[0]));
  if (is(l, "table_usage", 1) && put_status(l, pawl_table_usage(s->table, a[0], &load))) {
    put(l, load.busy_keys);
    put(l, load.keys);
    put(l, load.rules_in_use);
    put(l, load.rules);
  }
}

static void run_claims(subjects *s, line *l) {
  const uint64_t *a = l->arguments.at;
  if (is(l, "claim", 3) && s->claim_count < CLAIMS) {
    uint8_t *key = s->claim_keys[s->claim_count];
    encode_key(key, a[1]);
    s->claims[s->claim_count++] = (pawl_claim){
        a[0] == 0 ? s->limiter : NULL, a[0] == 1 ? &s->permits : NULL, a[0] == 2 ? s->table : NULL, key, 8, a[2]};
    put(l, 0);
  } else if (is(l, "try_acquire_all", 1)) {
    size_t index;
    pawl_decision decision;
    pawl_status status = pawl_try_acquire_all(s->claims, s->claim_count, a[0], &index, &decision);
    s->claim_count = 0;
    put_decision(l, status, &decision);
    if (status >= 0) put(l, index);
  }
}

// Returns what follows the numbers.
static const char *parse_numbers(const char *text, numbers *out) {
  for (;;) {
    while (*text == ' ') text++;
    if (*text < '0' || *text > '9' || out->count == MAX_NUMBERS) return text;
    uint64_t *number = &out->at[out->count++];
    while (*text >= '0' && *text <= '9') *number = *number * 10 + (uint64_t)(*text++ - '0');
  }
}

static int parse(const char *text, line *l) {
  memset(l, 0, sizeof *l);
  for (size_t i = 0; i < MAX_VERB - 1 && *text > ' '; i++) l->verb[i] = *text++;
  text = parse_numbers(text, &l->arguments);
  if (*text != '=') return 0;
  text = parse_numbers(text + 1, &l->expected);
  return l->expected.count > 0 && (*text == '\n' || *text == '\0');
}

static int passes(subjects *s, const char *text) {
  line l;
  if (!parse(text, &l)) return 0;
  // Each ignores the verbs of the others, so an unknown verb leaves an empty answer, which matches no line.
  run_setup(s, &l);
  run_decision(s, &l);
  run_permits(s, &l);
  run_table(s, &l);
  run_claims(s, &l);
  return l.answer.count == l.expected.count && memcmp(l.answer.at, l.expected.at, sizeof l.answer.at) == 0;
}

replay_result replay(const char *text) {
  replay_result result = {0, 0};
  static subjects s;  // Too large for a microcontroller's stack.
  memset(&s, 0, sizeof s);
  for (unsigned number = 1; *text != '\0'; number++) {
    if (*text != '#' && *text != '\n') {
      if (!passes(&s, text)) {
        result.failed_line = number;
        break;
      }
      result.calls++;
    }
    while (*text != '\0' && *text++ != '\n') continue;
  }
  return result;
}
