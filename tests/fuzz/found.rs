//! What fuzzing has found, one small case each.

use crate::call::Op;
use crate::memory::Memory;
use crate::runner::watch;
use crate::subject::Subject;
use pawl_core::{Error, HOUR, Limiter, Quota, Refusal, SECOND};
use pawl_ffi::*;
use std::rc::Rc;

#[test]
fn a_window_past_the_last_whole_one_grants_nothing() {
    let (limiter, later) = (Limiter::new(Quota::fixed_window(1, SECOND)), 100 * 8766 * HOUR);
    assert!(limiter.allow(1, later));
    // Seen from this stale time, the newest window lies beyond the new quota's life.
    limiter.set_quota(Quota::fixed_window(100, 1), 0).unwrap();
    assert_eq!(limiter.try_acquire(1, 0), Err(Refusal::Error(Error::Range)));
    limiter.reset(later).unwrap();
    assert!(limiter.allow(100, later));
}

const BUCKET: Quota = Quota::token_bucket(7, 7 * 12345);
const SLIDING: Quota = Quota::sliding_window(5, SECOND);

fn table(quota: Quota) -> Subject {
    Subject::table(
        pawl_table_config { quota: quota.into(), keys: 1, rules: 1, max_log: 0, seed: [1, 2], overflow: 0 },
        0,
    )
}

/// A copy of `sound` in which the word at `index` holds `value`.
fn with_word(sound: &Subject, index: usize, value: u64) -> Subject {
    let mut bytes = sound.memory.bytes();
    bytes.as_chunks_mut().0[index] = value.to_ne_bytes();
    Subject { memory: Rc::new(Memory::holding(&bytes)), damaged: true, ..sound.clone() }
}

/// A copy in which [`BUCKET`]'s tokens cost nothing, so that it would admit without end.
fn with_free_tokens(sound: &Subject) -> Subject {
    let unit = sound.ok(Op::Balance, 0).balance.unwrap().ticks_per_token.to_ne_bytes();
    with_word(sound, sound.memory.bytes().as_chunks().0.iter().position(|&word| word == unit).unwrap(), 0)
}

#[test]
fn a_limiter_that_would_not_keep_its_quota_is_damaged() {
    watch(|| {
        let [bucket, sliding] = [BUCKET, SLIDING].map(|quota| Subject::limiter(quota.into(), 5, 0));
        // Permits, which no limiter is; a log shorter than its limit; and one that has refunded grants still to come.
        let magic = u64::from_ne_bytes(*sliding.memory.bytes().first_chunk().unwrap());
        let permits = with_word(&sliding, 0, magic | u64::from(PAWL_PERMITS) << 56);
        for Subject { memory, .. } in
            [permits, with_free_tokens(&bucket), with_word(&sliding, 3, 4), with_word(&sliding, 4, 1)]
        {
            // SAFETY: the pointer is valid, and so is the size.
            assert_eq!(unsafe { pawl_limiter_attach(memory.at(), memory.size) }, PAWL_ERR_DAMAGED);
        }
    });
}

#[test]
fn a_table_that_would_admit_without_end_is_damaged() {
    watch(|| {
        let (buckets, logs) = (table(BUCKET), table(SLIDING));
        // A log of no length, and a salt under which no slot is occupied: in the quota, and in its state word too.
        let saltless = with_word(&buckets, 16, 0);
        let cases = [with_free_tokens(&buckets), with_word(&logs, 6, 0), with_word(&saltless, 9, 0), saltless];
        // Counters whose marks would lie past the end of the table.
        let counters = with_word(&table(Quota::sliding_counter(5, SECOND)), 6, 500);
        for Subject { memory, .. } in cases.into_iter().chain([counters]) {
            // SAFETY: the pointer is valid, and so is the size.
            assert_eq!(unsafe { pawl_table_attach(memory.at(), memory.size) }, PAWL_ERR_DAMAGED);
        }
    });
}

#[test]
fn recover_reports_a_damaged_rule_until_it_is_deleted() {
    watch(|| {
        let key = table(Quota::token_bucket(1, 10));
        key.ok(Op::Set(BUCKET.into()), 0);
        let key = with_free_tokens(&key);
        assert_eq!(key.call(Op::Recover, 0).0, PAWL_ERR_DAMAGED);
        key.ok(Op::Del, 0);
        key.ok(Op::Recover, 0);
    });
}

#[test]
fn a_wiped_rule_is_not_taken_for_a_removed_one() {
    watch(|| {
        let key = table(Quota::token_bucket(1, 10));
        key.ok(Op::Set(BUCKET.into()), 0);
        // A quota's salt lies 16 words before its limit, and the period follows that.
        let (bytes, numbers) = (key.memory.bytes(), [BUCKET.limit, BUCKET.period_ns].map(u64::to_ne_bytes));
        let limit = bytes.as_chunks().0.windows(2).position(|pair| pair == numbers).unwrap();
        let key = with_word(&key, limit - 16, 0);
        key.call(Op::Peek(1), 0);
        assert_eq!(key.call(Op::Recover, 0).0, PAWL_ERR_DAMAGED);
    });
}

#[test]
fn a_refund_leaves_an_older_time_no_more_than_it_gave() {
    let log = Limiter::allocate(Quota::sliding_window(5, 100), 0).unwrap();
    assert!(log.allow(4, 0) && log.allow(1, 90));
    log.refund(1, 90, 101).unwrap();
    // At 99 the first four would still count, so this grant is dated at the refund.
    assert_eq!(log.try_acquire(5, 99).unwrap().reset_after_ns, 102);
}
