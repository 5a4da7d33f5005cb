//! Memory as layout version 1 left it. Files hold such state across upgrades, so never rewrite these images:
//! a release that cannot read them needs a new `LAYOUT_VERSION`.
//!
//! An image is its length in words, and then the index and hexadecimal value of each word that is not zero.
//! All were created at [`START`], and last used 10 s later.

use pawl_core::{Limiter, MINUTE, Permits, Quota, SECOND, Store, Table, Usage, Word};

const START: u64 = 1_000 * SECOND;
const NOW: u64 = START + 15 * SECOND;

fn memory(image: &str) -> Vec<Word> {
    let mut lines = image.lines();
    let mut words = vec![0; lines.next().unwrap().parse().unwrap()];
    for (index, value) in lines.map(|line| line.split_once(' ').unwrap()) {
        words[index.parse::<usize>().unwrap()] = u64::from_str_radix(value, 16).unwrap();
    }
    crate::opening::words(words)
}

/// At [`NOW`] `limiter` has `quota`, admits just `remaining`, and then one more after `wait`.
#[track_caller]
fn assert_state(limiter: &Limiter<impl Store>, quota: Quota, remaining: u64, wait: u64) {
    assert_eq!(limiter.quota(), Ok(quota));
    assert_eq!(limiter.try_acquire(remaining, NOW).unwrap().remaining, 0);
    assert!(!limiter.allow(1, NOW + wait - 1) && limiter.allow(1, NOW + wait));
}

/// Each had a limit of 5 and took 3. After 10 s its limit became 7, and it took 2.
#[test]
fn limiters() {
    for (image, quota, remaining, wait) in [
        // 2 + 10/12 - 2 + 5 × 7/60 is 17/12 tokens, and the other 7/12 take 5 s. The change rounded a tick away.
        (include_str!("bucket.txt"), Quota::token_bucket(7, MINUTE), 1, 5 * SECOND + 1),
        (include_str!("fixed.txt"), Quota::fixed_window(7, MINUTE), 2, 45 * SECOND),
        (include_str!("sliding.txt"), Quota::sliding_window(7, MINUTE), 2, 45 * SECOND),
    ] {
        let limiter = Limiter::attach(memory(image)).unwrap();
        assert_state(&limiter, quota, remaining, wait);
        limiter.reset(NOW + wait).unwrap();
        assert!(limiter.allow(7, NOW + wait));
    }
}

#[test]
fn permits() {
    let permits = Permits::attach(memory(include_str!("permits.txt"))).unwrap();
    assert_eq!(permits.usage(), Usage { limit: 5, held: 3 });
    assert!(permits.try_acquire(3).is_err() && permits.try_acquire(2).is_ok());
}

/// After 10 s "ann" took 3, a long key took 1, and "vip" got a rule and took 12.
#[test]
fn table() {
    let table = Table::attach(memory(include_str!("table.txt"))).unwrap();
    let quota = Quota::token_bucket(5, MINUTE);
    assert_state(&table.key("ann"), quota, 2, 7 * SECOND);
    assert_state(&table.key("a key that is longer than any slot of the table"), quota, 4, 7 * SECOND);
    assert_state(&table.key("vip"), Quota::token_bucket(20, MINUTE), 9, SECOND);
    assert_state(&table.key("new"), quota, 5, 12 * SECOND);
}

/// A limit of 0 with a burst of 5 took 3. With no rate, its plan holds what dividing by zero gives.
#[test]
fn paused() {
    let limiter = Limiter::attach(memory(include_str!("paused.txt"))).unwrap();
    assert_eq!(limiter.quota(), Ok(Quota::token_bucket(0, MINUTE).with_burst(5)));
    assert_eq!(limiter.acquire_up_to(5, NOW), Ok(2));
}
