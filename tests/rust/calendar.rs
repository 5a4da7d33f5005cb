//! Aligned windows, against a calendar that counts its days one by one.

use crate::homes::{Budget, HOMES, on, retry_after, table};
use crate::random::{Pick, check};
use pawl_core::{Clock, Clocked, DAY, Error, HOUR, Limiter, MINUTE, MONTH, Monotonic, Quota, SECOND, WEEK};
use pawl_core::{Table, TableConfig, Word, try_acquire_all};
use proptest::{prelude::*, sample::select};
use std::sync::LazyLock;

const INDIA: i32 = 330 * 60;
const DAILY: Quota = Quota::fixed_window(5, DAY).with_alignment(0);
pub const PERIODS: [u64; 10] = [MINUTE, HOUR, 6 * HOUR, DAY, WEEK, MONTH, 2 * MONTH, 3 * MONTH, 6 * MONTH, 12 * MONTH];

/// The year, month and day of each day from Thursday 1 January 1970.
static DAYS: LazyLock<Vec<(u64, u64, u64)>> = LazyLock::new(|| {
    let mut days = Vec::new();
    for year in 1970..2420 {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        for (month, length) in (1..).zip([31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            days.extend((1..=length).map(|day| (year, month, day)));
        }
    }
    days
});

/// The Unix time at which this day starts in UTC.
pub fn date(year: u64, month: u64, day: u64) -> u64 {
    DAYS.binary_search(&(year, month, day)).unwrap() as u64 * DAY
}

/// When the window after the one that holds `unix` starts.
pub fn next_window(unix: u64, period: u64, offset_s: i32) -> u64 {
    let offset = i64::from(offset_s) * SECOND as i64;
    let local = unix.strict_add_signed(offset);
    let starts_window = |&day: &u64| match (period, DAYS[day as usize]) {
        (WEEK, _) => day % 7 == 4,
        (_, (_, month, day)) => day == 1 && (month - 1) % (period / MONTH) == 0,
    };
    let start = if period <= DAY {
        (local / period + 1) * period
    } else {
        (local / DAY + 1..).find(starts_window).unwrap() * DAY
    };
    start.strict_sub_signed(offset)
}

/// A Friday afternoon.
fn friday() -> u64 {
    date(2027, 1, 15) + 14 * HOUR + 20 * MINUTE
}

fn set_date(budget: &Budget, unix: u64, now: u64) {
    match budget {
        Budget::Alone(limiter) => limiter.set_date(unix, now).unwrap(),
        Budget::Key(table) | Budget::Rule(table) => table.set_date(unix, now).unwrap(),
    }
}

#[test]
fn the_plain_calendar_knows_some_dates() {
    assert_eq!([date(2000, 3, 1), date(2100, 3, 1)], [951_868_800 * SECOND, 4_107_542_400 * SECOND]);
    assert_eq!(next_window(friday(), WEEK, 0), date(2027, 1, 18));
}

#[test]
fn windows_follow_the_calendar() {
    let year = prop_oneof![2001..2400u64, select(&[2028, 2099, 2100, 2399, 2400])];
    let place = (select(&HOMES), select(&PERIODS), -18 * 60..=18 * 60, any::<Option<Pick>>());
    check(3000, (place, year, any::<[Pick; 2]>()), |((home, period, minutes, uptime), year, [day, within])| {
        let quota = Quota::fixed_window(5, period).with_alignment(60 * minutes);
        let mut unix = date(year, 1, 1) + day.evenly(366 * DAY);
        // Its times are Unix times, or else it is told the date. The two are within 2^63 of each other.
        let booted = uptime.filter(|_| year < 2250).map(|uptime| unix - uptime.up_to(unix));
        let budget = Budget::new(home, quota, unix);
        if let Some(booted) = booted {
            // It was made at a Unix time, since a rule cannot be added without the date.
            set_date(&budget, unix, unix - booted);
            match &budget {
                Budget::Alone(limiter) => limiter.reset(unix - booted).unwrap(),
                Budget::Key(table) | Budget::Rule(table) => table.reset(unix - booted).unwrap(),
            }
        }
        let own = |unix| unix - booted.unwrap_or(0);
        for _ in 0..5 {
            let end = next_window(unix, period, quota.utc_offset_s);
            let decision = on!(budget.try_acquire(5, own(unix))).unwrap();
            assert_eq!((decision.reset_after_ns, retry_after(on!(budget.peek(1, own(end - 1))))), (end - unix, 1));
            assert_eq!(budget.remaining(own(end)), 5);
            unix = end + within.up_to(next_window(end, period, quota.utc_offset_s) - end - 1);
        }
    });
}

#[test]
fn every_month_of_four_centuries_has_its_length() {
    let limiter = Limiter::new(Quota::fixed_window(1, MONTH));
    for (year, month) in (2000..2410).flat_map(|year| (1..=12).map(move |month| (year, month))) {
        let start = date(year, month, 1);
        assert_eq!(limiter.try_acquire(1, start).unwrap().reset_after_ns, next_window(start, MONTH, 0) - start);
    }
}

#[test]
fn a_refund_stays_in_its_month() {
    let (limiter, march) = (Limiter::new(Quota::fixed_window(5, MONTH)), date(2028, 3, 1));
    assert!(limiter.allow(5, march - 1) && limiter.allow(5, march));
    for (granted_at, remaining) in [(march - 1, 0), (march, 2)] {
        limiter.refund(2, granted_at, march + DAY).unwrap();
        assert_eq!(limiter.peek(0, march + DAY).unwrap().remaining, remaining);
    }
}

#[test]
fn rules_and_later_quotas_follow_the_alignment() {
    let now = friday();
    for (offset, period) in [0, INDIA, -8 * 3600].into_iter().flat_map(|offset| PERIODS.map(|period| (offset, period)))
    {
        let (aligned, plain) = (DAILY.with_alignment(offset), Quota::fixed_window(9, period));
        let expected = Ok((5, next_window(now, period, offset) - now));
        for home in HOMES {
            let budget = Budget::new(home, aligned, now);
            assert!(on!(budget.allow(3, now)));
            budget.set_quota(plain, now).unwrap();
            assert_eq!(on!(budget.try_acquire(1, now)).map(|it| (it.remaining, it.reset_after_ns)), expected);
            assert_eq!(on!(budget.quota()), Ok(plain.with_alignment(offset)));
        }
        for setter in [Table::add, Table::set] {
            let table = table(aligned, 1, now);
            setter(&table, "ada", plain, now).unwrap();
            assert_eq!(table.key("ada").try_acquire(4, now).map(|it| (it.remaining, it.reset_after_ns)), expected);
        }
    }
}

#[test]
fn a_rule_can_have_a_calendar_of_its_own() {
    let now = friday();
    for (default, end) in [(DAILY, date(2027, 1, 16)), (Quota::fixed_window(5, DAY), now + DAY)] {
        let table = table(default, 1, now);
        table.add("ada", DAILY.with_alignment(INDIA), now).unwrap();
        table.add("ada", Quota::fixed_window(9, DAY), now).unwrap();
        assert_eq!(table.key("ada").try_acquire(4, now).unwrap().reset_after_ns, 4 * HOUR + 10 * MINUTE);
        table.remove_rule("ada", now).unwrap();
        assert_eq!(retry_after(table.key("ada").peek(2, now)), end - now);
    }
}

#[test]
fn with_no_date_it_is_an_error_and_takes_nothing() {
    for quota in [DAILY, Quota::fixed_window(5, MONTH)] {
        let (limiter, table) = (Limiter::new(quota), table(quota, 1, 0));
        assert_eq!([limiter.try_acquire(1, HOUR), table.key("ada").peek(1, HOUR)], [Err(Error::NoDate.into()); 2]);
        let unaligned = Limiter::new(Quota::fixed_window(5, DAY));
        let errors = [
            limiter.charge(1, 0),
            limiter.save(0).map(drop),
            table.add("ada", quota, 0),
            unaligned.set_quota(quota, 0),
        ];
        assert_eq!(errors, [Err(Error::NoDate); 4]);
        assert_eq!(limiter.set_date(u64::MAX, 0), Err(Error::Range));
        limiter.set_date(friday(), HOUR).unwrap();
        assert!(limiter.allow(5, HOUR) && unaligned.allow(5, 0));
    }
}

#[test]
fn a_bad_alignment_is_an_error() {
    let too_fast = Quota::fixed_window(SECOND + 1, SECOND);
    let offsets = [1, -59, 18 * 3600 + 60, -18 * 3600 - 60, i32::MIN].map(|offset| DAILY.with_alignment(offset));
    for quota in offsets.into_iter().chain([too_fast.with_alignment(0)]) {
        assert_eq!(Limiter::try_new(quota, friday()).err(), Some(Error::Alignment), "{quota:?}");
    }
    for home in HOMES {
        let budget = Budget::new(home, DAILY, friday());
        assert_eq!((budget.set_quota(too_fast, friday()), on!(budget.quota())), (Err(Error::Alignment), Ok(DAILY)));
    }
    // Other algorithms ignore it, and need no date.
    assert!(Limiter::new(Quota::token_bucket(1, MONTH).with_alignment(1)).allow(1, 0));
}

#[test]
fn setting_the_date_back_gives_no_new_window() {
    let limiter = Limiter::new(DAILY);
    limiter.set_date(friday(), 0).unwrap();
    assert!(limiter.allow(5, 0));
    limiter.set_date(friday() - DAY, 0).unwrap();
    assert_eq!(retry_after(limiter.peek(1, 0)), date(2027, 1, 17) - friday());
    limiter.set_date(friday() + DAY, 0).unwrap();
    assert!(limiter.allow(5, 0));
}

/// `take` makes a grant, and says when its window ends. That has to be a midnight in UTC.
#[track_caller]
fn assert_ends_at_midnight(take: impl Fn() -> u64) {
    let (before, wait, after) = (Monotonic.unix_ns().unwrap(), take(), Monotonic.unix_ns().unwrap());
    let (earliest, latest) = (before + wait - SECOND, after + wait + SECOND);
    assert!(wait <= DAY && latest / DAY > earliest / DAY, "{wait} from {before}");
}

#[test]
fn the_monotonic_clock_gives_a_static_its_date() {
    const CONFIG: TableConfig = TableConfig::new(DAILY, 1).with_rules(1).with_seed([1, 2]);
    static LIMITER: Clocked<Monotonic> = Limiter::new(DAILY).with_clock(Monotonic);
    assert_ends_at_midnight(|| LIMITER.try_acquire(1).unwrap().reset_after_ns);
    assert!(Limiter::new(DAILY).with_clock(Monotonic).allow(1));
    for has_rule in [false, true] {
        let table = Table::<[Word; CONFIG.words()]>::new(CONFIG).with_clock(Monotonic);
        assert!(!has_rule || table.add("ada", Quota::fixed_window(9, DAY)).is_ok());
        assert_ends_at_midnight(|| table.key("ada").try_acquire(1).unwrap().reset_after_ns);
    }
    assert_eq!(Limiter::new(DAILY).with_clock(|| 0).try_acquire(1), Err(Error::NoDate.into()));
}

#[test]
fn a_daily_limit_and_a_rate_are_claimed_together_on_the_monotonic_clock() {
    let daily = Limiter::new(DAILY).with_clock(Monotonic);
    let rate = Limiter::new(Quota::token_bucket(10, SECOND)).with_clock(Monotonic);
    assert_ends_at_midnight(|| {
        let (index, decision) = try_acquire_all(&[rate.claim(5), daily.claim(5)], rate.now_ns()).unwrap();
        assert_eq!((index, decision.remaining), (1, 0));
        decision.reset_after_ns
    });
}

#[test]
fn saved_usage_lasts_until_its_window_ends() {
    for period in PERIODS {
        let quota = Quota::fixed_window(5, period).with_alignment(INDIA);
        let (old, left) = (Limiter::new(quota), next_window(friday(), period, INDIA) - friday());
        old.set_date(friday(), 30 * DAY).unwrap();
        assert!(old.allow(3, 30 * DAY));
        let saved = old.save(30 * DAY).unwrap();
        for (slept, remaining) in [(0, 2), (left - 1, 2), (left, 5), (left + period, 5)] {
            let (new, unix) = (Limiter::new(quota), friday() + slept);
            assert_eq!(new.restore(&saved, slept, SECOND), Err(Error::NoDate));
            new.set_date(unix, SECOND).unwrap();
            new.restore(&saved, slept, SECOND).unwrap();
            let expected = (remaining - 1, next_window(unix, period, INDIA) - unix);
            assert_eq!(new.try_acquire(1, SECOND).map(|it| (it.remaining, it.reset_after_ns)), Ok(expected));
        }
        for other in [quota.with_alignment(0), Quota::fixed_window(5, period)] {
            assert_eq!(Limiter::new(other).restore(&saved, 0, friday()), Err(Error::Mismatch));
        }
    }
}
