// One log throttle, shared by an interrupt and the main loop with no lock: 20 lines a second, and 5 at once.
#include <stdbool.h>

#include "board.h"
#include "pawl_firmware.h"

PAWL_SINGLE_CORE();  // in exactly one source file

static pawl_counter uptime;
static pawl_limiter logs;

// board_counter reads a timer of yours: here 32 bits, counting up at board_counter_hz.
static uint64_t now_ns(void) { return pawl_counter_now_ns(&uptime, board_counter); }

// Call this before enabling the interrupts that log.
static bool throttle_init(void) {
  static const pawl_quota quota = PAWL_QUOTA_TOKEN_BUCKET(20, PAWL_SECOND, 5);  // 20 a second, 5 at once
  return pawl_counter_init(&uptime, 32, board_counter_hz) == PAWL_OK &&
         pawl_limiter_init(&logs, sizeof logs, &quota, now_ns()) == PAWL_OK;
}

static bool may_log(void) { return pawl_limiter_try_acquire(&logs, 1, now_ns(), NULL) == PAWL_OK; }

typedef struct {
  volatile uint32_t logged, dropped;
} tally;

static void log_line(tally *source, const char *line) {
  if (may_log()) {
    board_print(line);
    source->logged++;
  } else {
    source->dropped++;
  }
}

static tally from_interrupt, from_main;

static void on_overrun(void) { log_line(&from_interrupt, "interrupt: receiver overrun\n"); }

int main(void) {
  enum { LINES_PER_SECOND = 20, BURST = 5 };
  if (!throttle_init()) return 1;

  // Both complain without pause for a second, and for half the gap between two lines more.
  uint64_t end_ns = now_ns() + PAWL_SECOND + PAWL_SECOND / LINES_PER_SECOND / 2;
  board_timer_start(BOARD_LOW, board_counter_hz / 5000, on_overrun);
  while (now_ns() < end_ns) log_line(&from_main, "main: sensor not ready\n");
  board_timer_stop(BOARD_LOW);

  uint32_t logged = from_main.logged + from_interrupt.logged;
  board_print_number(logged);
  board_print(" lines logged, ");
  board_print_number(from_main.dropped + from_interrupt.dropped);
  board_print(" dropped\n");
  bool shared = from_main.logged && from_interrupt.logged;
  return shared && logged == BURST + LINES_PER_SECOND ? 0 : 1;
}
