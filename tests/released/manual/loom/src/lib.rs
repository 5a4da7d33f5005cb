//! A user's code over pawl, with a loom model of it.

use pawl_core::{Limiter, Permit, Permits, Quota, SECOND};

/// Admits two uploads a second, one at a time.
pub struct Gate {
    rate: Limiter,
    running: Permits,
}

impl Default for Gate {
    fn default() -> Self {
        Self { rate: Limiter::new(Quota::token_bucket(2, SECOND)), running: Permits::new(1) }
    }
}

impl Gate {
    /// Takes the permit first, so that an upload which cannot run spends no token.
    pub fn enter(&self, now: u64) -> Option<Permit<'_>> {
        let permit = self.running.try_acquire(1).ok()?;
        self.rate.allow(1, now).then_some(permit)
    }
}

#[cfg(all(test, loom))]
mod models {
    use super::Gate;
    use loom::sync::Arc;

    /// Two threads try to enter, and every token that is gone must have bought an upload.
    fn check(enter: fn(&Gate) -> bool) {
        loom::model(move || {
            let gate = Arc::new(Gate::default());
            let shared = Arc::clone(&gate);
            let other = loom::thread::spawn(move || enter(&shared));
            let uploads = u64::from(enter(&gate)) + u64::from(other.join().unwrap());
            let spent = 2 - gate.rate.peek(0, 0).unwrap().remaining;
            drop(gate);
            assert_eq!(spent, uploads, "a token was wasted");
        });
    }

    #[test]
    fn permit_first_wastes_no_token() {
        check(|gate| gate.enter(0).is_some());
    }

    /// Loom finds this only if it can switch threads inside pawl.
    #[test]
    #[should_panic(expected = "a token was wasted")]
    fn token_first_is_caught() {
        check(|gate| gate.rate.allow(1, 0) && gate.running.try_acquire(1).is_ok());
    }
}

#[cfg(all(test, loom))]
#[test]
fn a_tables_calls_fit_the_stack_of_a_loom_thread() {
    use pawl_core::{Table, TableConfig, Word};

    const CONFIG: TableConfig = TableConfig::new(Quota::sliding_window(1, SECOND), 1).with_seed([1, 2]);
    loom::model(|| {
        let memory: Vec<_> = (0..CONFIG.words()).map(|_| Word::new()).collect();
        let table = Table::open(memory, CONFIG, 0).unwrap();
        assert_eq!([0, 0, SECOND].map(|now| table.key("ada").try_acquire(1, now).is_ok()), [true, false, true]);
    });
}
