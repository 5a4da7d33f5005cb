//! What people do with a counter, one case each.

use crate::homes::{Budget, HOMES, on, retry_after, table};
use crate::random::MAX_LIMIT;
use pawl_core::{DAY, Error, HOUR, LIMITER_WORDS, Limiter, MINUTE, Quota, SECOND, TableConfig, Word, try_acquire_all};

/// Its segments are 100 long.
const TEN: Quota = Quota::sliding_counter(10, 1600);

#[test]
fn two_million_a_minute_fit_in_a_static() {
    const TOKENS: Quota = Quota::sliding_counter(2_000_000, MINUTE);
    static LIMITER: Limiter<[Word; TOKENS.words()]> = Limiter::with_log(TOKENS);
    assert!(LIMITER.allow(2_000_000, MINUTE - 1));
    // The usual estimate lets half of the limit through again by here.
    assert_eq!(retry_after(LIMITER.try_acquire(1, MINUTE + 30 * SECOND)), 30 * SECOND);
    assert_eq!(Limiter::try_new(TOKENS, 0).err(), Some(Error::TooSmall));
}

#[test]
fn memory_does_not_grow_with_the_limit() {
    for quota in [TEN, Quota::sliding_counter(MAX_LIMIT, u64::MAX)] {
        assert_eq!(8 * (quota.words() - LIMITER_WORDS), 176);
        let bytes = |keys| 8 * TableConfig::new(quota, keys).words();
        assert_eq!(bytes(800) - bytes(0), 800 * 384);
        assert!(bytes(100) <= 100 * 600);
    }
}

#[test]
fn a_time_before_creation_or_a_reset_counts_as_that() {
    for home in HOMES {
        let budget = Budget::new(home, TEN, 10_000);
        assert!(on!(budget.allow(10, 0)) && !on!(budget.allow(1, 11_600)), "{home:?}");
    }
    let limiter = Limiter::allocate(TEN, 0).unwrap();
    limiter.reset(10_000).unwrap();
    assert!(limiter.allow(10, 0) && !limiter.allow(1, 11_600));
}

#[test]
fn estimating_and_then_settling_keeps_the_real_throughput() {
    for home in HOMES {
        // A call a second books 1,000 and costs 100, which it learns 5 s later. So 64 calls count at once, 5 in full.
        let budget = Budget::new(home, Quota::sliding_counter(64 * 100 + 5 * 900, MINUTE), 0);
        for second in 0..600 {
            if second >= 5 {
                on!(budget.refund(900, (second - 5) * SECOND, second * SECOND)).unwrap();
            }
            assert!(on!(budget.allow(1000, second * SECOND)), "{home:?} at {second}");
        }
        assert!(budget.remaining(599 * SECOND) <= 400);
    }
}

#[test]
fn a_refund_finds_a_grant_that_fell_just_after_its_callers_reading() {
    for home in HOMES {
        let budget = Budget::new(home, Quota::sliding_counter(1000, 16 * SECOND), 0);
        assert!(on!(budget.allow(800, SECOND + 10)));
        on!(budget.refund(700, SECOND - 10, 2 * SECOND)).unwrap();
        assert_eq!(budget.remaining(2 * SECOND), 900, "{home:?}");
    }
}

#[test]
fn a_refund_comes_off_its_own_grant() {
    for home in HOMES {
        let budget = Budget::new(home, TEN, 0);
        assert!([(2, 150), (5, 550), (3, 950)].iter().all(|&(n, now)| on!(budget.allow(n, now))));
        on!(budget.refund(4, 550, 1000)).unwrap();
        assert_eq!([1000, 1799, 1800, 2199, 2200, 2600].map(|now| budget.remaining(now)), [4, 4, 6, 6, 7, 10]);
        // Nothing comes back for more than was granted, for a time with no grant, or for a grant that has expired.
        for (granted_at, now, remaining) in [(550, 1000, 5), (750, 1000, 5), (150, 1800, 7)] {
            on!(budget.refund(9, granted_at, now)).unwrap();
            assert_eq!(budget.remaining(now), remaining, "{home:?}");
        }
    }
}

#[test]
fn a_change_of_limit_keeps_each_grant_and_a_change_of_period_dates_them_anew() {
    for home in HOMES {
        let budget = Budget::new(home, TEN, 0);
        assert!([(1, 0), (2, 500), (4, 1000)].iter().all(|&(n, now)| on!(budget.allow(n, now))));
        for limit in [1, 100] {
            budget.set_quota(Quota { limit, ..TEN }, 1000).unwrap();
        }
        assert_eq!([1699, 1700, 2200, 2700].map(|now| budget.remaining(now)), [93, 94, 96, 100]);
        budget.set_quota(Quota::sliding_counter(10, 16_000), 2000).unwrap();
        assert_eq!([2000, 18_999, 19_000].map(|now| budget.remaining(now)), [4, 4, 10]);
        // The first grant had expired by the change, so it has nothing to give back.
        on!(budget.refund(1, 0, 3000)).unwrap();
        assert_eq!(budget.remaining(3000), 4, "{home:?}");
    }
}

#[test]
fn a_key_takes_its_grants_into_a_rule_and_out_again() {
    let (table, large) = (table(TEN, 1, 0), Quota { limit: 100, ..TEN });
    let remaining = |now| table.key("ada").peek(0, now).unwrap().remaining;
    assert!(table.key("ada").allow(4, 0));
    table.add("ada", large, 500).unwrap();
    assert!(remaining(500) == 96 && table.key("ada").allow(3, 500));
    table.remove_rule("ada", 600).unwrap();
    assert_eq!([600, 1700, 2200].map(remaining), [3, 7, 10]);
    table.set("ada", large, 700).unwrap();
    assert!(table.key("ada").allow(100, 700) && table.key("ada").reset(800).is_ok());
    assert!(table.key("ada").allow(100, 800) && table.del("ada").is_ok());
    assert_eq!(remaining(800), 10);
}

#[test]
fn a_key_that_is_given_everything_back_goes_idle_with_its_grant() {
    let table = table(TEN, 1, 0);
    assert!(table.key("ada").allow(4, 150) && table.key("ada").refund(4, 150, 900).is_ok());
    assert_eq!(table.key("ada").peek(0, 900).unwrap().reset_after_ns, 0);
    assert_eq!(table.usage(1800).unwrap().busy_keys, 0);
}

#[test]
fn no_key_inherits_the_grants_or_the_time_of_its_slot() {
    for quota in [TEN, Quota::sliding_window(10, 1700)] {
        let table = table(quota, 8, 0);
        // These pass through every slot. The first is dated a day ahead, and then reset.
        assert!(table.key("ada").allow(10, DAY) && table.key("ada").reset(0).is_ok());
        for number in 0..3000_u64 {
            let (key, now) = (table.key(number.to_le_bytes()), number * 300);
            assert_eq!(key.try_acquire(3, now).map(|it| (it.remaining, it.reset_after_ns)), Ok((7, 1700)), "{number}");
            assert!(key.allow(7, now + 200) && !key.allow(1, now + 200));
            assert_eq!(key.peek(0, now + 1700).unwrap().remaining, 3);
        }
    }
}

#[test]
fn requests_and_tokens_are_claimed_together() {
    let requests = Limiter::allocate(Quota::sliding_counter(2, 16 * HOUR), 0).unwrap();
    let tokens = table(Quota::sliding_counter(1000, 16 * MINUTE), 1, 0);
    let take = |n, now| try_acquire_all(&[requests.claim(1), tokens.key("ada").claim(n)], now).map_err(|it| it.index);
    assert_eq!([take(600, 0), take(600, 0), take(400, 0)].map(Result::err), [None, Some(1), None]);
    assert_eq!(take(1, 17 * MINUTE).err(), Some(0));
    assert_eq!(tokens.key("ada").peek(0, 17 * MINUTE).unwrap().remaining, 1000);
}

#[test]
fn reset_renews_a_total_that_has_run_out() {
    let (quota, gap) = (Quota::sliding_counter(MAX_LIMIT, 160 * DAY), 170 * DAY);
    for home in HOMES {
        let budget = Budget::new(home, quota, 0);
        for start in [0, 3 * gap, 6 * gap] {
            assert!((0..3).all(|round| on!(budget.allow(MAX_LIMIT, start + round * gap))), "{home:?} from {start}");
            let now = start + 3 * gap;
            assert_eq!(on!(budget.try_acquire(MAX_LIMIT, now)), Err(Error::Range.into()));
            assert!(on!(budget.allow(MAX_LIMIT - 1, now)));
            assert_eq!(on!(budget.charge(1, now)), Err(Error::Range));
            on!(budget.reset(now)).unwrap();
        }
    }
}

#[test]
fn it_has_none_of_a_buckets_operations() {
    let limiter = Limiter::allocate(TEN, 0).unwrap();
    let refusals = [limiter.reserve(1, 0, 0).err(), limiter.acquire_up_to(1, 0).err(), limiter.forecast(1, 0, 0).err()];
    assert_eq!(refusals, [Some(Error::Unsupported.into()); 3]);
    assert_eq!([limiter.balance(0).err(), limiter.save(0).err()], [Some(Error::Unsupported); 2]);
}
