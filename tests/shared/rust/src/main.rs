//! The Rust twin of `taker.c`.

use pawl_core::{Clock, HOUR, Limiter, Monotonic, Permit, Permits, Quota, Table, TableConfig};

fn main() -> std::io::Result<()> {
    let quota = Quota::fixed_window(2500, 1000 * HOUR);
    let rate = Limiter::shared("limiter", quota, Monotonic.now_ns())?.with_clock(Monotonic);
    let users = Table::shared("table", TableConfig::new(quota, 64).with_rules(2), Monotonic.now_ns())?;
    let slots = Permits::shared("permits", 2500)?;
    let mut granted = [0; 3];
    for _ in 0..1000 {
        granted[0] += u32::from(rate.allow(1));
        granted[1] += u32::from(users.key("ada").with_clock(Monotonic).allow(1));
        granted[2] += u32::from(slots.try_acquire(1).map(Permit::forget).is_ok());
    }
    println!("{} {} {}", granted[0], granted[1], granted[2]);
    Ok(())
}
