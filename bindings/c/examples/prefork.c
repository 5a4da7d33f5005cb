// A pre-fork HTTP server on loopback, whose workers share a rate limit for each client address and a set of permits.
//
//     echo "5 60" > quota        # 5 requests per 60 seconds
//     build/prefork 8080 quota   # port 0 picks a free one
//     curl -i localhost:8080/    # /slow holds its permit for 5 seconds
//
// SIGHUP reads the quota again. A worker that dies is replaced, and its permit is given back.
#define _DEFAULT_SOURCE

#include <arpa/inet.h>
#include <inttypes.h>
#include <pawl_posix.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { WORKERS = 4, PERMITS = 2, CLIENTS = 10000 };

// Mapped before the first fork, so it needs no file.
static struct {
  pawl_permits permits;
  // Permits have no owner, so each worker counts its own. The master reads a count only once its worker is dead.
  volatile uint32_t held[WORKERS];
  pawl_table clients[PAWL_COUNT(pawl_table, PAWL_TABLE_SIZE(CLIENTS, 0, 0) + PAWL_OVERFLOW_SIZE(PAWL_DEFAULT_OVERFLOW))];
} *shared;

static pid_t workers[WORKERS];

static void must(pawl_status status, const char *what) {
  if (status == PAWL_OK) return;
  fprintf(stderr, "%s: %s\n", what, pawl_posix_status_text(status));
  exit(1);
}

static void must_succeed(bool succeeded, const char *what) { must(succeeded ? PAWL_OK : PAWL_ERR_SYSTEM, what); }

// Reads up to the blank line that ends the headers.
static bool read_request(int client, char *request, size_t size) {
  const struct timeval patience = {5, 0};
  setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  for (size_t length = 0; length < size - 1;) {
    const ssize_t got = read(client, request + length, size - 1 - length);
    if (got <= 0) break;
    length += (size_t)got;
    request[length] = '\0';
    if (strstr(request, "\r\n\r\n")) return true;
  }
  return false;
}

static void serve(int worker, int client, struct in_addr address) {
  char request[8192];
  if (!read_request(client, request, sizeof request)) return;

  pawl_decision decision;
  pawl_status status = pawl_table_try_acquire_now(shared->clients, &address, sizeof address, 1, &decision);
  if (status == PAWL_LIMITED) {
    // Rounded up, so that a client who obeys is not early.
    const uint64_t seconds = (decision.retry_after_ns - 1) / PAWL_SECOND + 1;
    dprintf(client, "HTTP/1.0 429 Too Many Requests\r\nRetry-After: %" PRIu64 "\r\n\r\n", seconds);
    return;
  }
  if (status == PAWL_OK) status = pawl_permits_try_acquire(&shared->permits, 1);
  if (status != PAWL_OK) {
    dprintf(client, "HTTP/1.0 503 Service Unavailable\r\n\r\n%s\n", pawl_status_text(status));
    return;
  }

  // Raised after acquiring and lowered before releasing: a kill in between strands a permit, but never invents one.
  shared->held[worker] = 1;
  dprintf(client, "HTTP/1.0 200 OK\r\n\r\nworker %ld\n", (long)getpid());
  if (strncmp(request, "GET /slow ", strlen("GET /slow ")) == 0) sleep(5);
  shared->held[worker] = 0;
  must(pawl_permits_release(&shared->permits, 1), "release");
}

static void start_worker(int worker, int listener) {
  const pid_t pid = workers[worker] = fork();
  if (pid < 0) perror("fork");
  if (pid != 0) return;

  sigset_t only_reload;
  sigemptyset(&only_reload);
  sigaddset(&only_reload, SIGHUP);
  sigprocmask(SIG_SETMASK, &only_reload, NULL);
  for (;;) {
    struct sockaddr_in peer;
    socklen_t size = sizeof peer;
    const int client = accept(listener, (struct sockaddr *)&peer, &size);
    if (client < 0) continue;
    serve(worker, client, peer.sin_addr);
    close(client);
  }
}

static void replace_dead_workers(int listener) {
  for (int worker = 0; worker < WORKERS; worker++) {
    if (workers[worker] <= 0 || waitpid(workers[worker], NULL, WNOHANG) <= 0) continue;
    const uint32_t held = shared->held[worker];
    shared->held[worker] = 0;
    must(pawl_permits_release(&shared->permits, held), "release");
    printf("worker %ld died, permits given back: %" PRIu32 "\n", (long)workers[worker], held);
    start_worker(worker, listener);
  }
}

// Reads "REQUESTS SECONDS". It returns what is wrong, or null.
static const char *read_quota(const char *path, pawl_quota *quota) {
  FILE *file = fopen(path, "r");
  if (!file) return strerror(errno);
  char requests[10], seconds[10], extra;
  const int fields = fscanf(file, " %9[0-9]%*[ \t]%9[0-9] %c", requests, seconds, &extra);
  fclose(file);
  if (fields != 2) return "expected REQUESTS SECONDS, of up to 9 digits each";
  *quota = (pawl_quota)PAWL_QUOTA_TOKEN_BUCKET(strtoul(requests, NULL, 10), strtoul(seconds, NULL, 10) * PAWL_SECOND, 0);
  return NULL;
}

// The master is the only setter, so no worker's death leaves the table locked.
static void reload(const char *path) {
  pawl_quota quota;
  const char *problem = read_quota(path, &quota);
  const pawl_status status = problem ? PAWL_OK : pawl_table_set_quota_now(shared->clients, &quota);
  if (status != PAWL_OK) problem = pawl_status_text(status);
  if (problem) {
    printf("keeping the old quota: %s: %s\n", path, problem);
  } else {
    printf("reloaded: %" PRIu64 " per %" PRIu64 " s\n", quota.limit, quota.period_ns / PAWL_SECOND);
  }
}

static void create_limits(const char *path) {
  pawl_table_config config = {.keys = CLIENTS, .overflow = PAWL_DEFAULT_OVERFLOW};
  const char *problem = read_quota(path, &config.quota);
  if (problem) {
    fprintf(stderr, "%s: %s\n", path, problem);
    exit(1);
  }
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  must_succeed(shared != MAP_FAILED, "mmap");
  must(pawl_random_seed(config.seed), "seed");
  must(pawl_table_init(shared->clients, sizeof shared->clients, &config, pawl_now_ns()), path);
  must(pawl_permits_init(&shared->permits, PERMITS), "permits");
}

static int listen_on(uint16_t port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
  must_succeed(listener >= 0, "socket");
  must_succeed(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0, "setsockopt");
  must_succeed(bind(listener, (struct sockaddr *)&address, size) == 0, "bind");
  must_succeed(listen(listener, SOMAXCONN) == 0, "listen");
  must_succeed(getsockname(listener, (struct sockaddr *)&address, &size) == 0, "getsockname");
  printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
  return listener;
}

int main(int argc, char **argv) {
  char *end = NULL;
  const unsigned long port = argc == 3 ? strtoul(argv[1], &end, 10) : 0;
  if (!end || end == argv[1] || *end || port > UINT16_MAX) {
    fprintf(stderr, "usage: prefork PORT QUOTA_FILE\n");
    return 2;
  }
  setvbuf(stdout, NULL, _IOLBF, 0);
  signal(SIGPIPE, SIG_IGN);

  // The master takes its signals in turn, and so needs no handlers.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigprocmask(SIG_BLOCK, &signals, NULL);

  create_limits(argv[2]);
  const int listener = listen_on((uint16_t)port);
  for (int worker = 0; worker < WORKERS; worker++) start_worker(worker, listener);

  for (int caught; sigwait(&signals, &caught) == 0 && caught != SIGINT && caught != SIGTERM;) {
    if (caught == SIGHUP) reload(argv[2]);
    if (caught == SIGCHLD) replace_dead_workers(listener);
  }
  for (int worker = 0; worker < WORKERS; worker++) {
    if (workers[worker] > 0 && kill(workers[worker], SIGTERM) == 0) waitpid(workers[worker], NULL, 0);
  }
  return 0;
}
