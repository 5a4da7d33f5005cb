//! Creation in shared memory: whoever sees the magic number sees the rest.

use super::harness::{DEEP, MEDIUM, check, race};
use super::one_per;
use crate::{Error, LIMITER_WORDS, Limiter, PERMITS_WORDS, Permits, Usage, Word};
use std::sync::Arc;

#[test]
fn limiter_is_absent_or_whole() {
    check(MEDIUM, || {
        let (memory, quota) = (Arc::new(Word::array::<LIMITER_WORDS>(&[])), one_per(10, 2));
        let (created, seen) =
            race(&memory, |memory| Limiter::init(memory, quota, 0).is_ok(), |memory| Limiter::view(memory).quota());
        assert!(created);
        assert!([Err(Error::Uninitialized), Ok(quota)].contains(&seen), "{seen:?}");
    });
}

#[test]
fn permits_are_absent_or_whole() {
    check(DEEP, || {
        let memory = Arc::new(Word::array::<PERMITS_WORDS>(&[]));
        let (created, seen) = race(
            &memory,
            |memory| Permits::init(memory, 2).usage(),
            |memory| Permits::attach(memory).map(|permits| permits.usage()),
        );
        assert_eq!(created, Usage { limit: 2, held: 0 });
        assert!([Err(Error::Uninitialized), Ok(created)].contains(&seen), "{seen:?}");
    });
}
