// Replays the vectors of tests/vectors through the C ABI. It needs only <string.h>, so it runs on microcontrollers.

#ifndef REPLAY_H
#define REPLAY_H

typedef struct {
  unsigned calls;        // How many gave their answer.
  unsigned failed_line;  // The first line that was malformed or gave another answer, or 0.
} replay_result;

// Replays one file's text, which ends with a NUL. Its state is static, so calls must not overlap.
replay_result replay(const char *text);

#endif
