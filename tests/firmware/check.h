#ifndef CHECK_H
#define CHECK_H

#include <board.h>
#include <pawl_firmware.h>

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__LINE__, #condition))

static inline void check_failed(unsigned line, const char *condition) {
  board_print("check failed on line ");
  board_print_number(line);
  board_print(": ");
  board_print(condition);
  board_print("\n");
  board_exit(1);
}

#endif
