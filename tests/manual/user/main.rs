//! The manual's Rust, as a user's program. Each part asserts what its page says.

use pawl_core::*;

static API: Clocked<Monotonic> = Limiter::new(Quota::token_bucket(10, MINUTE)).with_clock(Monotonic);

fn admitted() -> bool {
    API.allow(1)
}

fn supplied_time() -> Result<(), Refusal> {
    let limiter = Limiter::try_new(Quota::token_bucket(10, SECOND).with_burst(2), 0)?;
    assert_eq!(limiter.try_acquire(2, 0)?.remaining, 0);

    let Err(Refusal::Limited(decision)) = limiter.try_acquire(1, 30 * MILLISECOND) else { panic!() };
    assert_eq!(decision.retry_after_ns, 70 * MILLISECOND);
    assert!(matches!(limiter.try_acquire(3, HOUR), Err(Refusal::Never(_)))); // over the burst
    Ok(())
}

fn counted() {
    let counter = quanta::Clock::new();
    let limiter = Limiter::new(Quota::token_bucket(10, SECOND)).with_clock(|| counter.delta_as_nanos(0, counter.raw()));
    assert!(limiter.allow(10));
    assert_eq!(limiter.wait(1, SECOND), Ok(()));
}

fn keys() -> Result<(), Refusal> {
    let config = TableConfig::new(Quota::sliding_window(5, 15 * MINUTE), 10_000);
    let logins = Table::allocate(config, Monotonic.now_ns())?.with_clock(Monotonic);

    let ada = logins.key("ada");
    assert!(ada.allow(5) && !ada.allow(1));
    assert!(logins.key("grace").allow(5));
    Ok(())
}

fn plans() -> Result<(), Refusal> {
    let daily = Quota::fixed_window(1000, DAY).with_alignment(0); // from midnight UTC
    let monthly = Quota::fixed_window(20_000, MONTH); // from the 1st
    let config = TableConfig::new(daily, 10_000).with_rules(100);
    let users = Table::allocate(config, Monotonic.now_ns())?.with_clock(Monotonic);
    users.add("ada", monthly)?;
    assert_eq!(users.key("ada").limiter().quota()?, monthly.with_alignment(0));

    users.add("grace", Quota::unlimited())?;
    users.set_quota_keeping_usage(Quota::fixed_window(2000, DAY))?; // every key with no rule
    users.remove_rule("ada")?;
    assert!(users.key("grace").allow(u64::MAX) && users.key("ada").try_acquire(1)?.remaining == 1999);
    Ok(())
}

fn settling(path: &std::path::Path) -> Result<(), Box<dyn std::error::Error>> {
    let config = TableConfig::new(Quota::sliding_counter(2_000_000, MINUTE), 10_000);
    let tokens = Table::shared(path, config, Monotonic.now_ns())?.with_clock(Monotonic);

    let (ada, estimate, asked_at) = (tokens.key("ada"), 4_000, Monotonic.now_ns());
    ada.try_acquire(estimate)?;
    let used = 700; // what the work turned out to cost
    if used < estimate {
        ada.refund(estimate - used, asked_at)?;
    } else {
        ada.charge(used - estimate)?;
    }
    assert_eq!(ada.peek(0)?.remaining, 2_000_000 - used);
    Ok(std::fs::remove_file(path)?)
}

fn permits() -> Result<(), Refusal> {
    static UPLOADS: Permits = Permits::new(1);

    let permit = UPLOADS.try_acquire(1)?;
    assert!(UPLOADS.try_acquire(1).is_err());
    drop(permit); // releases it
    UPLOADS.try_acquire(1).map(drop)
}

fn waiting() -> Result<(), Refusal> {
    let pacer = Limiter::try_new(Quota::pacer(100, SECOND, 0), 0)?.with_clock(Monotonic);
    let start = Monotonic.now_ns();
    pacer.wait(1, SECOND)?; // blocks this thread, for a second at most

    let reservation = pacer.reserve(1, SECOND)?; // never blocks
    let delay = std::time::Duration::from_nanos(reservation.delay_ns());
    std::thread::sleep(delay); // or await your runtime's timer
    assert!(Monotonic.now_ns() - start >= 10 * MILLISECOND);
    Ok(())
}

/// What the README means by exact: an emptied bucket has its whole limit after a second, and not 1 ns sooner.
fn exactness() {
    for limit in [13, 600_000_000] {
        let limiter = Limiter::new(Quota::token_bucket(limit, SECOND));
        assert!(limiter.allow(limit, 0) && !limiter.allow(limit, SECOND - 1) && limiter.allow(limit, SECOND));
    }
}

fn main() -> Result<(), Refusal> {
    counted();
    assert_eq!((0..20).filter(|_| admitted()).count(), 10);
    exactness();
    supplied_time()?;
    keys()?;
    plans()?;
    settling(&std::env::temp_dir().join(format!("pawl-tokens-{}", std::process::id()))).unwrap();
    permits()?;
    waiting()
}
