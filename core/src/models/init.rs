//! Creation in shared memory: whoever sees the magic number sees the rest.

use super::harness::{DEEP, MEDIUM, ONE_THREAD, check, check_every_step, race, stop_at};
use super::one_per;
use crate::{Error, LIMITER_WORDS, Limiter, PERMITS_WORDS, Permit, Permits, Usage, Word};
use core::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

#[test]
fn limiter_is_absent_or_whole() {
    check(MEDIUM, || {
        let (memory, quota) = (Arc::new(Word::array::<LIMITER_WORDS>(&[])), one_per(10, 2));
        let (created, seen) =
            race(&memory, |memory| Limiter::init(memory, quota, 0).is_ok(), |memory| Limiter(memory).quota());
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
            |memory| Permits::init(memory, 2).unwrap().usage(),
            |memory| Permits::attach(memory).map(|permits| permits.usage()),
        );
        assert_eq!(created, Usage { limit: 2, held: 0 });
        assert!([Err(Error::Uninitialized), Ok(created)].contains(&seen), "{seen:?}");
    });
}

/// Each opener takes the only unit, so a second creation would show as a second grant.
fn assert_created_once((first, second): (Result<bool, Error>, Result<bool, Error>)) {
    let lost = |result| matches!(result, Ok(false) | Err(Error::Busy));
    assert!(first == Ok(true) && lost(second) || second == Ok(true) && lost(first), "{first:?}, {second:?}");
}

/// One opener runs whole at each step of the other. Loom cannot search the stale reads of this many words.
#[test]
fn two_open_one_limiter() {
    check_every_step(ONE_THREAD, |step| {
        let memory = Arc::new(Word::array::<LIMITER_WORDS>(&[]));
        let open = move || Ok(Limiter::open(&*memory, one_per(10, 1), 0)?.allow(1, 0));
        let (first, second) = (OnceCell::new(), Rc::new(OnceCell::new()));
        let (open_too, result) = (open.clone(), Rc::clone(&second));
        let reached = stop_at(step, || first.set(open()).unwrap(), move || result.set(open_too()).unwrap());
        assert_created_once((*first.get().unwrap(), *second.get().unwrap()));
        reached
    });
}

#[test]
fn two_open_one_set_of_permits() {
    check(DEEP, || {
        let open =
            |memory: &[Word; PERMITS_WORDS]| Ok(Permits::open(memory, 1)?.try_acquire(1).map(Permit::forget).is_ok());
        assert_created_once(race(&Arc::new(Word::array(&[])), open, open));
    });
}
