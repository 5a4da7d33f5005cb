//! The arithmetic for a queue of waiters.

use crate::opening::words;
use crate::random::{check, steps};
use pawl_core::abi::{GAPS_HEADER_WORDS, Gaps, Receipt, Request};
use pawl_core::{Decision, Error, FOREVER, HOUR, Limiter, MILLISECOND as MS, Quota, Refusal, SECOND};
use pawl_core::{Table, TableConfig, Word, try_acquire_all_since};
use pawl_ffi::*;
use proptest::prelude::*;
use std::ptr::null_mut;

const TEN: Quota = Quota::token_bucket(10, SECOND);

#[track_caller]
fn wait_of(answer: Result<Decision, Refusal>) -> u64 {
    match answer {
        Ok(_) => 0,
        Err(Refusal::Limited(decision)) => decision.retry_after_ns,
        Err(other) => panic!("{other:?}"),
    }
}

#[test]
fn the_wait_behind_others_is_that_of_serving_them_one_by_one() {
    let quotas = [Quota::token_bucket(7, SECOND), Quota::fixed_window(7, SECOND), Quota::sliding_window(7, SECOND)];
    check(2000, (0..3usize, steps(4, 0..400 * MS), 0..30u64), |(which, pauses, ahead)| {
        let (limiter, mut now) = (Limiter::allocate(quotas[which], 0).unwrap(), 0);
        for pause in pauses.into_iter().chain([1]) {
            let _ = limiter.allow(2, now);
            now += pause;
        }
        let _ = limiter.allow(1, now);
        let (asked_at, told) = (now, wait_of(limiter.peek_behind(1, ahead, now)));
        for _ in 0..=ahead {
            now += wait_of(limiter.peek(1, now));
            assert!(limiter.allow(1, now));
        }
        assert_eq!(told, now - asked_at);
    });
}

#[test]
fn behind_others_less_remains_and_only_ones_own_cost_is_never() {
    let limiter = Limiter::new(TEN);
    assert_eq!(limiter.peek_behind(3, 7, 0).unwrap().remaining, 3);
    assert_eq!(limiter.peek_behind(0, 70, 0).unwrap().remaining, 0);
    assert!(matches!(limiter.peek_behind(11, 1, 0), Err(Refusal::Never(_))));
    assert_eq!(wait_of(limiter.peek_behind(1, u64::MAX, 0)), FOREVER);
    assert_eq!(Limiter::new(Quota::unlimited()).peek_behind(1, u64::MAX, 0).unwrap().remaining, u64::MAX);
    assert_eq!(wait_of(Limiter::new(Quota::token_bucket(0, SECOND).with_burst(2)).peek_behind(1, 2, 0)), FOREVER);
    let window = Limiter::allocate(Quota::sliding_window(2, SECOND), 0).unwrap();
    assert_eq!(wait_of(window.peek_behind(1, 2, 0)), SECOND);
    let permits = Table::allocate(TableConfig::new(Quota::permits(2), 8), 0).unwrap();
    assert_eq!([1, 2].map(|ahead| wait_of(permits.key("ada").peek_behind(1, ahead, 0))), [0, FOREVER]);
}

#[test]
fn a_late_waiter_gets_its_slot_from_buckets_and_the_present_from_windows() {
    let [fast, slow] = [10, 4].map(|limit| Limiter::new(Quota::token_bucket(limit, SECOND).with_burst(1)));
    let window = Limiter::allocate(Quota::sliding_window(9, HOUR), 0).unwrap();
    let claims = [fast.claim(1), slow.claim(1), window.claim(1)];
    for slot in [100, 350, 600] {
        assert_eq!(try_acquire_all_since(&claims, 100 * MS, 700 * MS).unwrap().2, slot * MS);
    }
    let refused = try_acquire_all_since(&claims, 100 * MS, 700 * MS).unwrap_err();
    assert_eq!((refused.index, wait_of(Err(refused.refusal))), (1, 150 * MS));
    assert_eq!(wait_of(window.peek(7, 700 * MS)), HOUR);
    assert_eq!(try_acquire_all_since(&claims, 9 * SECOND, SECOND).unwrap().2, SECOND);
}

#[test]
fn what_a_booking_is_owed_comes_at_the_new_rate() {
    for (limit, want) in [(10, 1000 * MS), (100, 550 * MS), (1, 5500 * MS), (0, FOREVER)] {
        let (limiter, new) = (Limiter::new(TEN), Quota::token_bucket(limit, SECOND).with_burst(10));
        assert!(limiter.allow(10, 0));
        let ready_at = limiter.reserve(10, FOREVER, 0).unwrap().ready_at_ns();
        limiter.charge(5, 0).unwrap();
        limiter.set_quota(new, 500 * MS).unwrap();
        for now in [500 * MS, 560 * MS] {
            assert_eq!(limiter.retime(ready_at, TEN, now), Ok((want, new)));
        }
        limiter.reset(540 * MS).unwrap();
        assert_eq!(limiter.retime(want, new, 540 * MS), Ok((540 * MS, new)));
    }
    assert_eq!(Limiter::new(Quota::fixed_window(1, HOUR)).retime(0, TEN, 0), Err(Error::Unsupported));
}

#[test]
fn a_retimed_booking_rounds_up_and_waits_for_all_debt_if_its_own_is_unknown() {
    let (limiter, now) = (Limiter::new(TEN), 530 * MS + 1);
    limiter.charge(30, 0).unwrap();
    limiter.set_quota(Quota::token_bucket(100, SECOND).with_burst(10), now).unwrap();
    let retime = |ready_at, old| limiter.retime(ready_at, old, now).unwrap().0;
    assert_eq!([100 * MS, SECOND].map(|ready_at| retime(ready_at, TEN)), [100 * MS, 577 * MS + 1]);
    let all_paid = 677 * MS + 1;
    assert_eq!(retime(SECOND, Quota::token_bucket(0, SECOND)), all_paid);
    assert_eq!(retime(SECOND, Quota::token_bucket(1, 0)), all_paid);
    assert_eq!(retime(FOREVER, Quota::token_bucket(1, FOREVER)), all_paid);
}

fn room_for(gaps: usize) -> Vec<Word> {
    words(vec![0; GAPS_HEADER_WORDS + 2 * gaps])
}

fn request(n: u64) -> Request {
    Request { n, ahead: 0, max_wait: FOREVER, notice: 0 }
}

#[test]
fn a_cancelled_slot_goes_to_the_next_caller_that_fits() {
    let (limiter, memory) = (Limiter::new(TEN), room_for(4));
    let gaps = Gaps(&memory);
    let book = |request, now| gaps.reserve(&limiter, request, now).unwrap();
    let [_, three, _] = [10, 3, 1].map(|n| book(request(n), 0));
    assert_eq!(gaps.cancel(&limiter, three, 0), Ok(true));
    assert_eq!(gaps.balance(&limiter, 0).unwrap().ticks, -100 * MS as i64);
    assert_eq!(book(request(4), 0).ready_at, 800 * MS);
    assert_eq!(book(Request { notice: 2 * MS, ..request(1) }, 99 * MS).ready_at, 200 * MS);
    assert_eq!(book(Request { ahead: 3, ..request(1) }, 99 * MS).ready_at, 1000 * MS);
    assert_eq!(gaps.count(), 3);
    // The first and the third token of the cancelled three, which have no receipt.
    assert_eq!(book(request(2), 300 * MS), Receipt { ready_at: 300 * MS, n: 0, ..book(request(0), 0) });
    assert_eq!(gaps.cancel(&limiter, three, 301 * MS), Ok(false));
}

#[test]
fn a_booking_may_use_all_of_its_wait_and_be_cancelled_until_its_time() {
    let (limiter, memory) = (Limiter::new(TEN), room_for(4));
    let gaps = Gaps(&memory);
    let book = |n, max_wait| gaps.reserve(&limiter, Request { max_wait, notice: HOUR, ..request(n) }, 0);
    assert!(book(10, 0).is_ok());
    assert!(matches!(book(3, 120 * MS), Err(Refusal::Limited(it)) if it.retry_after_ns == 180 * MS));
    let receipt = book(3, 300 * MS).unwrap();
    assert_eq!((receipt.ready_at, gaps.cancel(&limiter, receipt, 300 * MS)), (300 * MS, Ok(true)));
}

#[test]
fn only_a_caller_that_cannot_cancel_prefers_pieces_of_gaps() {
    for (max_wait, on_receipt, gaps_left) in [(0, 0, 0), (FOREVER, 2, 1)] {
        let (limiter, memory) = (Limiter::new(TEN), room_for(4));
        let gaps = Gaps(&memory);
        let [first, _] = [1, 1].map(|n| gaps.reserve(&limiter, request(n), 0).unwrap());
        assert_eq!(gaps.cancel(&limiter, first, 0), Ok(true));
        let receipt = gaps.reserve(&limiter, Request { max_wait, ..request(2) }, 0).unwrap();
        assert_eq!((receipt.ready_at, receipt.n, gaps.count()), (0, on_receipt, gaps_left));
    }
}

#[test]
fn a_cancel_gives_nothing_back_once_its_place_is_unknown() {
    let faster = Quota::token_bucket(20, SECOND).with_burst(10);
    // Others can move a bucket that has no debt and no gaps while its quota changes.
    for (cost_behind, leaves_gap, is_known) in [(0, false, false), (0, true, true), (10, false, true)] {
        let (limiter, memory) = (Limiter::new(TEN), room_for(4));
        let gaps = Gaps(&memory);
        let with_no_gaps = Gaps::NONE.reserve(&limiter, request(1), 0).unwrap();
        let book = |n| gaps.reserve(&limiter, request(n), 0).unwrap();
        let [first, second, _] = [1, 1, cost_behind].map(book);
        assert!(!leaves_gap || gaps.cancel(&limiter, first, 0) == Ok(true));
        limiter.set_quota(faster, 0).unwrap();
        // An old quota's salt can lie next to a serial.
        let salted = Receipt { owner: second.owner + 2, ..second };
        let cancels = [with_no_gaps, salted, second].map(|receipt| gaps.cancel(&limiter, receipt, 0));
        assert_eq!(cancels, [Ok(false), Ok(false), Ok(is_known)]);
    }

    let (limiter, memory) = (Limiter::new(TEN), room_for(4));
    let [_, last] = [10, 2].map(|n| Gaps(&memory).reserve(&limiter, request(n), 0).unwrap());
    limiter.refund(1, 0, 0).unwrap();
    assert_eq!(Gaps(&memory).cancel(&limiter, last, 0), Ok(false));
}

#[test]
fn cancels_give_everything_back_across_a_change_of_quota() {
    let (limiter, memory) = (Limiter::new(TEN), room_for(4));
    let gaps = Gaps(&memory);
    let book = |n| gaps.reserve(&limiter, request(n), 0).unwrap();
    let [_, a, b, c, d] = [10, 1, 2, 3, 4].map(book);
    for (receipt, limit) in [(a, 7), (c, 1000), (b, 3), (d, 10)] {
        assert_eq!(gaps.cancel(&limiter, receipt, 0), Ok(true));
        limiter.set_quota(Quota::token_bucket(limit, SECOND).with_burst(10), 0).unwrap();
        book(0);
    }
    assert_eq!((limiter.balance(0).unwrap().ticks, gaps.count()), (0, 0));
}

#[test]
fn gaps_never_give_a_token_twice() {
    let step = (0..300 * MS, 1..=4u64, 0..3u64, any::<prop::sample::Index>(), any::<[bool; 2]>());
    check(1000, (0..4usize, steps(40, step)), |(room, steps)| {
        let limiter = Limiter::new(Quota::token_bucket(3, SECOND).with_burst(4));
        let memory = room_for(room * room);
        let (gaps, mut acts, mut now) = (Gaps(&memory), Vec::<(Receipt, u64)>::new(), 0);
        for (pause, n, ahead, which, [cancels, waits]) in steps {
            now += pause;
            let live: Vec<_> = (0..acts.len()).filter(|&index| acts[index].0.ready_at > now).collect();
            if cancels && !live.is_empty() {
                assert_eq!(gaps.cancel(&limiter, acts.swap_remove(*which.get(&live)).0, now), Ok(true));
            } else {
                let request = Request { n, ahead, max_wait: if waits { FOREVER } else { 0 }, notice: pause };
                acts.extend(gaps.reserve(&limiter, request, now).map(|receipt| (receipt, n)));
            }
        }
        acts.sort_by_key(|(receipt, _)| receipt.ready_at);
        for (first, (from, _)) in acts.iter().enumerate() {
            let mut total = 0;
            for (receipt, n) in &acts[first..] {
                total += n;
                assert!(total * SECOND <= 4 * SECOND + 3 * (receipt.ready_at - from.ready_at + 1));
            }
        }
    });
}

#[test]
fn c_asks_behind_waiters_retimes_and_serves_late() {
    let (mut quota, faster) = (TEN.into(), Quota::token_bucket(100, SECOND).with_burst(10).into());
    let config = pawl_table_config { quota, keys: 1, rules: 0, max_log: 0, seed: [1, 2], overflow: 0 };
    let (mut bucket, mut keys, mut decision) = ([0_u64; 64], [0_u64; 512], pawl_decision::default());
    let (limiter, table, key) = (bucket.as_mut_ptr().cast(), keys.as_mut_ptr().cast(), std::ptr::null());
    // SAFETY: each pointer is valid, or null where that is allowed.
    unsafe {
        assert_eq!(pawl_limiter_init(limiter, size_of_val(&bucket), &quota, 0), PAWL_OK);
        assert_eq!(pawl_table_init(table, size_of_val(&keys), &config, 0), PAWL_OK);
        let status = pawl_limiter_peek_behind(limiter, 1, 12, 0, &mut decision);
        assert_eq!((status, decision.retry_after_ns), (PAWL_LIMITED, 300 * MS));
        let status = pawl_table_peek_behind(table, key, 0, 1, 13, 0, &mut decision);
        assert_eq!((status, decision.retry_after_ns), (PAWL_LIMITED, 400 * MS));

        let claim = pawl_claim { limiter, permits: null_mut(), table: null_mut(), key, key_len: 0, n: 10 };
        let mut since = 0;
        for answer in [(PAWL_OK, 0), (PAWL_OK, SECOND), (PAWL_LIMITED, SECOND)] {
            let status = pawl_try_acquire_all_since(&claim, 1, &mut since, 1500 * MS, null_mut(), null_mut());
            assert_eq!((status, since), answer);
        }

        let mut ready_at = 3 * SECOND;
        assert_eq!(pawl_limiter_charge(limiter, 20, 2 * SECOND), PAWL_OK);
        assert_eq!(pawl_limiter_set_quota(limiter, &faster, 2 * SECOND), PAWL_OK);
        assert_eq!(pawl_limiter_retime(limiter, &mut quota, &mut ready_at, 2 * SECOND), PAWL_OK);
        assert_eq!((ready_at, quota.limit), (2100 * MS, 100));
        assert_eq!(pawl_table_retime(table, key, 0, &mut quota, &mut ready_at, 2 * SECOND), PAWL_OK);
        assert_eq!((ready_at, quota.limit), (2 * SECOND, 10));
        assert_eq!(pawl_limiter_retime(limiter, &mut quota, null_mut(), 0), PAWL_ERR_NULL);
        assert_eq!(pawl_table_retime(table, key, 0, null_mut(), &mut ready_at, 0), PAWL_ERR_NULL);
    }
}

#[test]
fn c_keeps_gaps() {
    let (mut bucket, mut memory) = ([0_u64; 64], [0_u64; GAPS_HEADER_WORDS + 4]);
    let (limiter, gaps, size) = (bucket.as_mut_ptr().cast(), memory.as_mut_ptr().cast(), size_of_val(&memory));
    // SAFETY: each pointer is valid.
    unsafe {
        assert_eq!(pawl_limiter_init(limiter, size_of_val(&bucket), &TEN.into(), 0), PAWL_OK);
        let book = |size, n, max_wait_ns| {
            let request = pawl_gaps_request { n, ahead: 0, max_wait_ns, notice_ns: 0 };
            let mut reservation = pawl_reservation::default();
            (pawl_gaps_reserve(gaps, size, limiter, &request, 0, &mut reservation), reservation)
        };
        let mut booked = [10, 1, 1, 1, 1].map(|n| book(size, n, FOREVER).1);
        let (status, refused) = book(size, 1, 150 * MS);
        assert_eq!((status, refused.delay_ns), (PAWL_LIMITED, 350 * MS));
        assert_eq!(book(size_of::<pawl_gaps>() - 1, 1, FOREVER).0, PAWL_ERR_TOO_SMALL);
        let cancels = [1, 3, 3].map(|index| pawl_gaps_cancel(gaps, size, limiter, &mut booked[index], 0));
        assert_eq!((cancels, pawl_gaps_count(gaps, size)), ([PAWL_OK, PAWL_OK, PAWL_LIMITED], 2));
        for (gaps, size, tokens) in [(gaps, size, -2), (null_mut(), 0, -4)] {
            let mut balance = pawl_balance::default();
            assert_eq!(pawl_gaps_balance(gaps, size, limiter, 0, &mut balance), PAWL_OK);
            assert_eq!(balance.ticks, tokens * balance.ticks_per_token as i64);
        }
        assert_eq!(pawl_gaps_balance(gaps, size, limiter, 0, null_mut()), PAWL_ERR_NULL);
    }
}
