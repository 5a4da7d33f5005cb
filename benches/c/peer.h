// The peers that a C program can call: governor, tokio and the baselines, from benches/rust/peers/src/c.rs.
#ifndef PEER_H
#define PEER_H

#include <pawl.h>

typedef struct peer_quota peer_quota;

#define SUBJECT_AND_KEY void *subject, const void *key, size_t key_len

typedef struct {
  pawl_status (*allow)(SUBJECT_AND_KEY, uint64_t n, uint64_t now);
  pawl_status (*allow_now)(SUBJECT_AND_KEY, uint64_t n);
  pawl_status (*decide)(SUBJECT_AND_KEY, uint64_t n, uint64_t now, pawl_decision *out);
  pawl_status (*peek)(SUBJECT_AND_KEY, uint64_t n, uint64_t now, pawl_decision *out);
  pawl_status (*up_to)(SUBJECT_AND_KEY, uint64_t n, uint64_t now, uint64_t *granted);
  pawl_status (*reserve)(SUBJECT_AND_KEY, uint64_t n, uint64_t max_wait, uint64_t now, pawl_reservation *out);
  pawl_status (*cancel)(SUBJECT_AND_KEY, pawl_reservation *booked, uint64_t now);
  pawl_status (*refund)(SUBJECT_AND_KEY, uint64_t n, uint64_t now);
  pawl_status (*charge)(SUBJECT_AND_KEY, uint64_t n, uint64_t now);
  pawl_status (*balance)(SUBJECT_AND_KEY, uint64_t now, int64_t *tokens);
  pawl_status (*reset)(SUBJECT_AND_KEY, uint64_t now);
  pawl_status (*release)(SUBJECT_AND_KEY, uint64_t n);
  pawl_status (*all)(SUBJECT_AND_KEY, void *other, uint64_t n, uint64_t now);
  pawl_status (*add)(SUBJECT_AND_KEY, const peer_quota *quota, uint64_t now);
  pawl_status (*set)(SUBJECT_AND_KEY, const peer_quota *quota, uint64_t now);
  pawl_status (*del)(SUBJECT_AND_KEY);
  pawl_status (*set_quota)(void *subject, const peer_quota *quota, uint64_t now);
  void *(*create)(const peer_quota *quota);
  void (*destroy)(void *subject);
  // Returns the limit, or 0.
  uint64_t (*parse)(const char *text, size_t len);
} peer_library;

// The plan in the environment, with the first or the second of the quotas that a setter goes between.
const peer_quota *peer_plan(size_t which);
peer_library peer_calls(const peer_quota *plan);

#endif
