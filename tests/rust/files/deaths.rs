//! An opener may die after any instruction. The processor traps after each one, and every state that the file goes
//! through is then opened as if the opener had got no further.

use super::{Disk, remaining};
use crate::opening::{values, words};
use crate::table::{config, fill, timed};
use pawl_core::abi::{Clocks, Opening, Wanted, open_file};
use pawl_core::{DAY, HOUR, Quota, SECOND, TableConfig, Word};
use std::arch::asm;
use std::cell::{Cell, RefCell};

const BEFORE: Clocks = Clocks { now: 30 * DAY, uptime: 30 * DAY, unix: 20_000 * DAY };
const REBOOTED: Clocks = Clocks { now: SECOND, uptime: SECOND, unix: BEFORE.unix + 2 * SECOND };

thread_local! {
    static FILE: Cell<*const [u64]> = const { Cell::new(&[]) };
    static STATES: RefCell<Vec<Vec<u64>>> = const { RefCell::new(vec![]) };
}

/// It may allocate, since the code that it interrupts does not.
extern "C" fn note_state(_: libc::c_int) {
    // SAFETY: `states_while_opening` keeps the file alive, and only this thread has it.
    let file = unsafe { &*FILE.get() };
    STATES.with_borrow_mut(|states| {
        if states.last().is_none_or(|last| last != file) {
            states.push(file.to_vec());
        }
    });
}

/// Each state of `disk` while it is opened, from when it has grown until it could be cut short.
fn states_while_opening(mut disk: Disk, wanted: Wanted, clocks: Clocks) -> Vec<Disk> {
    let open = |file: &[Word]| open_file(file, size_of_val(file), wanted, clocks, true).unwrap();
    if let Opening::Grow(length) = open(&disk.copy().0) {
        disk.0.resize_with(length, Word::new);
    }
    FILE.set(std::ptr::slice_from_raw_parts(disk.0.as_ptr().cast(), disk.0.len()));
    STATES.set(vec![values(&disk.0)]);
    // SAFETY: these set and clear the trap flag, and the handler is in place.
    unsafe {
        libc::signal(libc::SIGTRAP, note_state as *const () as usize);
        asm!("pushfq", "bts qword ptr [rsp], 8", "popfq");
        open(&disk.0);
        asm!("pushfq", "btr qword ptr [rsp], 8", "popfq");
    }
    let states = STATES.take();
    assert!(states.len() > 10, "the processor did not trap");
    states.into_iter().map(|state| Disk(words(state))).collect()
}

fn small(quota: Quota) -> TableConfig {
    config(quota, 1).with_rules(1).with_overflow(16)
}

#[test]
fn while_it_creates_the_file() {
    let quota = Quota::sliding_window(3, HOUR);
    for wanted in [Wanted::Limiter(quota, 0), Wanted::Table(small(quota))] {
        for mut disk in states_while_opening(Disk::default(), wanted, BEFORE) {
            let left = match wanted {
                Wanted::Table(config) => disk.table(config, BEFORE).key("ada").try_acquire(1, BEFORE.now),
                _ => disk.limiter(quota, BEFORE).try_acquire(1, BEFORE.now),
            };
            assert_eq!(left.unwrap().remaining, 2);
        }
    }
}

#[test]
fn while_it_carries_a_limiter_across_a_reboot_and_into_a_new_quota() {
    for old in timed(6, HOUR) {
        let (mut disk, new) = (Disk::default(), Quota { limit: 10, ..old });
        assert!(disk.limiter(old, BEFORE).allow(4, BEFORE.now));
        for disk in states_while_opening(disk, Wanted::Limiter(new, 0), REBOOTED) {
            for quota in [old, new] {
                let mut disk = disk.copy();
                let limiter = disk.limiter(quota, REBOOTED);
                let left = [SECOND, 2 * HOUR].map(|now| remaining(&limiter, now));
                assert_eq!((limiter.quota(), left), (Ok(quota), [quota.limit - 4, quota.limit]));
            }
        }
    }
}

#[test]
fn while_it_changes_or_resizes_a_table() {
    let [bucket, window, log, _] = timed(6, HOUR);
    for (old, keys) in [(bucket, 1), (window, 9), (log, 1)] {
        let (mut disk, new) = (Disk::default(), TableConfig { keys, ..small(Quota { limit: 10, ..old }) });
        let (table, now) = (disk.table(small(old), BEFORE), BEFORE.now);
        table.add("rule", old, now).unwrap();
        assert!(table.key("slot").allow(4, now) && table.key("rule").allow(4, now));
        fill(&table, now);
        assert!(table.key("cell").allow(4, now));
        // Fewer keys make fewer steps.
        (3..1000).for_each(|number| table.del(format!("filler {now} {number}")).unwrap());

        for disk in states_while_opening(disk, Wanted::Table(new), REBOOTED) {
            for config in [small(old), new] {
                let mut disk = disk.copy();
                let (table, limit) = (disk.table(config, REBOOTED), config.quota.limit);
                let left = |now| ["slot", "rule", "cell"].map(|key| remaining(&table.key(key), now));
                assert_eq!([SECOND, 2 * HOUR].map(left), [[limit - 4, 2, limit - 4], [limit, 6, limit]], "{old}");
            }
        }
    }
}
