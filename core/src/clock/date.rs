//! Telling a limiter the date, from a clock that knows it.

use super::source::Clock;
use crate::algorithm::{Date, Field};
use crate::limiter::{Storage, set_date};

/// Gives `store` the date if it has none. A `const` constructor cannot, so each call that reads a clock comes here.
#[inline]
pub(super) fn ensure_date(store: &impl Storage, clock: &impl Clock) {
    if store.date_word().is_some_and(|word| Date(word.value()) == Date::UNSET) {
        read_date(store, clock);
    }
}

#[inline]
pub(super) fn read_date(store: &impl Storage, clock: &impl Clock) {
    if let Some(unix_ns) = clock.unix_ns() {
        core::hint::cold_path();
        // If the two are centuries apart, an aligned window goes on saying that it has no date.
        let _ = set_date(store, unix_ns, clock.now_ns());
    }
}
