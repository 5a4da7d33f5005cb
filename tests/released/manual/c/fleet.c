// Takes from a limit that is kept in Redis or Valkey, through hiredis: fleet HOST PORT KEY CALLS
// Every client with the same prefix, quota and key draws on the same limit, whatever its language.
#define _DEFAULT_SOURCE

#include <hiredis/hiredis.h>
#include <pawl_posix.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KEY = 256, MAX_TRIPS = 4 };

static const char prefix[] = "example";
static const pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(1000, 1000 * 3600 * PAWL_SECOND, 1000);
static const struct timeval timeout = {.tv_sec = 1};

// One key's limit, and what the server last said of it.
typedef struct {
  redisContext *redis;
  char script_sha[41];
  pawl_remote remote;
  char name[PAWL_REMOTE_NAME_SIZE + sizeof prefix + 3 * MAX_KEY];
  size_t name_len;
  uint64_t count, server_ns, arrived_ns;
} limit;

static void require(int holds, const char *problem) {
  if (!holds) {
    fprintf(stderr, "fleet: %s\n", problem);
    exit(1);
  }
}

static void require_ok(pawl_status status) { require(status == PAWL_OK, pawl_status_text(status)); }

// A request that timed out may have been charged, so it is never sent again.
static void require_string(const limit *self, const redisReply *reply) {
  require(reply != NULL, self->redis->errstr);
  require(reply->type != REDIS_REPLY_ERROR, reply->str);
  require(reply->type == REDIS_REPLY_STRING, "the server's reply is not a string");
}

static pawl_remote_reply ask(limit *self, const uint8_t *request) {
  const size_t size = PAWL_REMOTE_REQUEST_SIZE;
  redisReply *raw = redisCommand(self->redis, "EVALSHA %s 1 %b %b", self->script_sha, self->name, self->name_len, request, size);
  if (raw != NULL && raw->type == REDIS_REPLY_ERROR && strncmp(raw->str, "NOSCRIPT", 8) == 0) {
    // The server has lost the script, and ran nothing. EVAL teaches it again.
    freeReplyObject(raw);
    raw = redisCommand(self->redis, "EVAL %s 1 %b %b", pawl_remote_script(), self->name, self->name_len, request, size);
  }
  require_string(self, raw);
  pawl_remote_reply reply;
  require_ok(pawl_remote_read(raw->str, (size_t)raw->len, &reply));
  freeReplyObject(raw);
  self->count = reply.count;
  self->server_ns = reply.server_now_ns;
  self->arrived_ns = pawl_now_ns();
  return reply;
}

static void open_limit(limit *self, const char *host, int port, const char *key) {
  require(strlen(key) <= MAX_KEY, "the key is over 256 bytes");
  require_ok(pawl_remote_init(&self->remote, &quota));
  self->name_len = sizeof self->name;
  require_ok(pawl_remote_name(&self->remote, prefix, strlen(prefix), key, strlen(key), self->name, &self->name_len));

  self->redis = redisConnectWithTimeout(host, port, timeout);
  require(self->redis != NULL, "out of memory");
  require(self->redis->err == 0 && redisSetTimeout(self->redis, timeout) == REDIS_OK, self->redis->errstr);
  redisReply *sha = redisCommand(self->redis, "SCRIPT LOAD %s", pawl_remote_script());
  require_string(self, sha);
  snprintf(self->script_sha, sizeof self->script_sha, "%s", sha->str);
  freeReplyObject(sha);

  const uint8_t read_only[PAWL_REMOTE_REQUEST_SIZE] = {0};
  ask(self, read_only);
}

// A grant takes one round trip, and a refusal on the known count takes none.
static pawl_status try_acquire(limit *self, uint64_t n, pawl_remote_step *step) {
  for (int trips = 0;; trips++) {
    uint64_t now_ns = self->server_ns + (pawl_now_ns() - self->arrived_ns);
    pawl_status status = pawl_remote_decide(&self->remote, self->count, n, 0, now_ns, step);
    if (status != PAWL_OK) {
      return status;
    }
    require(trips < MAX_TRIPS, "the server keeps turning the request down: is its clock steady?");
    pawl_remote_reply reply = ask(self, step->request);
    if (reply.result == PAWL_REMOTE_STORED) {
      require_ok(pawl_remote_decide(&self->remote, reply.count, n, 0, now_ns, step));
      self->count = step->count;
      return PAWL_OK;
    }
  }
}

static int number(const char *text, long most, const char *problem) {
  char *end;
  long value = strtol(text, &end, 10);
  require(*end == '\0' && value >= 1 && value <= most, problem);
  return (int)value;
}

int main(int argc, char **argv) {
  require(argc == 5, "usage: fleet HOST PORT KEY CALLS");
  int port = number(argv[2], 65535, "PORT must be from 1 to 65535");
  int calls = number(argv[4], 1000000000, "CALLS must be from 1 to 1000000000");
  signal(SIGPIPE, SIG_IGN);  // A closed connection is then an error from hiredis.

  static limit shared;
  open_limit(&shared, argv[1], port, argv[3]);
  int passed = 0;
  for (int call = 0; call < calls; call++) {
    pawl_remote_step step;
    pawl_status status = try_acquire(&shared, 1, &step);
    require(status == PAWL_OK || status == PAWL_LIMITED, pawl_status_text(status));
    passed += status == PAWL_OK;
  }
  printf("%d passed, %d refused\n", passed, calls - passed);
  redisFree(shared.redis);
  return 0;
}
