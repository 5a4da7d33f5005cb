//! An opener that is alone clears what dead processes left. One that is not leaves it to the living.

use super::remaining;
use crate::hosted::{HEADER_WORDS, Scratch};
use crate::table::{config, fill, timed};
use pawl_core::abi::{Keep, try_reset};
use pawl_core::{Error, HOUR, Limiter, Permits, Quota, Table};
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};

/// Writes a word of the state in a file, as a process did before it died.
fn poke(file: &Scratch, index: usize, value: u64) {
    let mut file = File::options().write(true).open(&file.0).unwrap();
    file.seek(SeekFrom::Start(8 * (HEADER_WORDS + index) as u64)).unwrap();
    file.write_all(&value.to_ne_bytes()).unwrap();
}

#[test]
fn held_permits() {
    let [set, table] = ["held-permits", "held-keys"].map(Scratch::new);
    let config = config(Quota::permits(3), 8).with_rules(1);
    let open = || (Permits::shared(&set.0, 3).unwrap(), Table::shared(&table.0, config, 0).unwrap());
    let left = |(permits, keys): &(Permits<_>, Table<_>)| {
        [u64::from(3 - permits.usage().held), remaining(&keys.key("ada"), 0), remaining(&keys.key("vip"), 0)]
    };
    let first = open();
    first.0.try_acquire(2).unwrap().forget();
    first.1.add("vip", Quota::permits(9), 0).unwrap();
    assert!(first.1.key("ada").allow(2, 0) && first.1.key("vip").allow(2, 0));
    let second = open();
    drop(first);
    assert_eq!([left(&second), left(&open())], [[1, 1, 7]; 2]);
    drop(second);
    assert_eq!(left(&open()), [3, 3, 9]);
}

#[test]
fn an_opener_that_waited_for_one_that_died_is_alone() {
    let file = Scratch::new("waited");
    Permits::shared(&file.0, 3).unwrap().try_acquire(2).unwrap().forget();
    let dying = File::open(&file.0).unwrap();
    dying.lock().unwrap();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| Permits::shared(&file.0, 3).unwrap().usage().held);
        std::thread::sleep(std::time::Duration::from_millis(50));
        drop(dying);
        assert_eq!(waiting.join().unwrap(), 0);
    });
}

#[test]
fn slots_that_were_being_taken() {
    const PADDING: usize = 4;
    const LINES_START: usize = 56;
    const SLOTS: usize = 48;
    const TAGGING: u64 = 0b1000;
    for quota in timed(2, HOUR) {
        let (file, config) = (Scratch::new("half-taken"), config(quota, 8).with_overflow(0));
        let first = Table::shared(&file.0, config, 0).unwrap();
        let padding = fs::read(&file.0).unwrap().as_chunks().0[HEADER_WORDS + PADDING];
        let lines = LINES_START + u64::from_ne_bytes(padding) as usize % 8;
        for slot in 0..SLOTS {
            // The rest are pending for a key whose tag is 0.
            poke(&file, lines + slot / 4 * 8 + 4 + slot % 4, if slot % 2 == 0 { TAGGING } else { 0b100 });
        }
        assert_eq!(Table::shared(&file.0, config, 0).unwrap().key("ada").peek(1, 0), Err(Error::Full.into()));
        drop(first);
        let table = Table::shared(&file.0, config, 0).unwrap();
        fill(&table, 0);
        assert_eq!(table.usage(0).unwrap().busy_keys, SLOTS as u64, "{quota}");
    }
}

#[test]
fn a_limiters_lock() {
    const LOCK: usize = 2;
    let (file, quota) = (Scratch::new("limiter-lock"), Quota::token_bucket(10, HOUR));
    let open = || Limiter::shared(&file.0, quota, 0).unwrap();
    let first = open();
    assert!(first.allow(4, 0));
    poke(&file, LOCK, 1);
    assert_eq!(try_reset(&open(), 0), Err(Error::Busy));
    drop(first);
    let alone = open();
    assert_eq!((remaining(&alone, 0), try_reset(&alone, 0)), (6, Ok(())));
}

#[test]
fn a_change_that_was_half_done() {
    for quota in timed(10, HOUR) {
        let (file, lower) = (Scratch::new("half-changed"), Quota { limit: 7, ..quota });
        let open = |quota| Table::shared(&file.0, config(quota, 1000).with_rules(1).with_overflow(64), 0).unwrap();
        let first = open(quota);
        assert!((0..250).all(|key| first.key([key]).allow(4, 0)));
        assert_ne!(first.change_slice(Some(lower), Keep::Usage, 0, 0), Ok(0));
        assert_eq!(open(lower).set_quota_slice(lower, 0, 0), Err(Error::Busy));
        drop(first);
        let alone = open(lower);
        assert!((0..250).all(|key| remaining(&alone.key([key]), 0) == 3), "{quota}");
        assert_eq!(alone.add("vip", lower, 0), Ok(()));
    }
}

#[test]
fn racing_openers_share_one_budget() {
    for round in 0..20 {
        let file = Scratch::new("racing");
        let granted = crate::threads::race(4, |thread| {
            // Whoever is alone resizes the table.
            let config = config(Quota::fixed_window(30, HOUR), 8 + round * thread as u64).with_overflow(64);
            (0..10).filter(|_| Table::shared(&file.0, config, 0).unwrap().key("ada").allow(1, 0)).count()
        });
        assert_eq!(granted, 30);
    }
}

#[cfg(unix)]
#[test]
fn a_signal_does_not_end_the_wait_for_an_opener_that_is_alone() {
    use std::os::unix::thread::JoinHandleExt;
    use std::{thread, time::Duration};

    extern "C" fn ignore(_: libc::c_int) {}
    // SAFETY: the handler does nothing. With no SA_RESTART among these zeros, it interrupts system calls.
    unsafe {
        let action = libc::sigaction { sa_sigaction: ignore as *const () as usize, ..std::mem::zeroed() };
        assert_eq!(libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut()), 0);
    }
    let file = Scratch::new("signalled");
    let (other, path) = (File::create(&file.0).unwrap(), file.0.clone());
    other.lock().unwrap();
    let opener = thread::spawn(move || Limiter::shared(path, Quota::token_bucket(1, HOUR), 0));
    for _ in 0..50 {
        thread::sleep(Duration::from_millis(2));
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_kill(opener.as_pthread_t() as _, libc::SIGUSR1) };
    }
    assert!(!opener.is_finished());
    // The other dies before it has created anything.
    drop(other);
    assert!(opener.join().unwrap().unwrap().allow(1, 0));
}
