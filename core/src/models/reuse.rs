//! What passes from one user of a table's slot to the next: a holder's work, and the slot's tag.

use super::harness::{Preemptions, SHALLOW, check, race};
use super::keys::{PERIOD, Small, find_rivals, rival, table};
use super::{one_per, remaining};
use crate::Quota;
use loom::cell::UnsafeCell;
use std::sync::Arc;

/// One permit for each key, and a cell that the permit of rival 0 guards.
type Guarded = (Arc<Small>, UnsafeCell<()>);

#[expect(clippy::arc_with_non_send_sync, reason = "loom checks that the permit guards the cell")]
fn guarded() -> Arc<Guarded> {
    Arc::new((table(Quota::permits(1)), UnsafeCell::new(())))
}

/// Takes the permit if it is there, and uses the cell. Loom fails any two uses that are not ordered.
fn enter((table, cell): &Guarded) -> bool {
    table.key(rival(0)).allow(1, 0) && cell.with_mut(|_| true)
}

fn visit(shared: &Guarded) -> bool {
    enter(shared) && shared.0.key(rival(0)).release(1).is_ok()
}

/// The word comes back to the value that the second holder loaded, so only its swap sees the release.
#[test]
fn holders_of_a_key_see_each_others_work() {
    find_rivals();
    check(SHALLOW, || {
        let shared = guarded();
        assert!(visit(&shared));
        assert_ne!(race(&shared, visit, enter), (false, false));
    });
}

/// The second holder has a slot of its own, and learns of the release only by finding the first one's slot reused.
#[test]
fn holders_see_each_others_work_across_slots() {
    find_rivals();
    check(Preemptions { plain: Some(1), unpruned: 1 }, || {
        let visit_and_reuse = |shared: &Guarded| {
            visit(shared) && shared.0.key(rival(0)).0.evict(0).is_ok() && shared.0.key(rival(1)).allow(1, 0)
        };
        assert_ne!(race(&guarded(), visit_and_reuse, enter), (false, false));
    });
}

/// The newcomer can find the slot free without having seen its last key at all.
#[test]
fn freed_slot_keeps_its_newest_tag() {
    find_rivals();
    check(SHALLOW, || {
        let table = table(one_per(PERIOD, 1));
        let come_and_go = |table: &Small| table.key(rival(0)).allow(1, 0) && table.key(rival(0)).reset(0).is_ok();
        assert_eq!(race(&table, come_and_go, |table| table.key(rival(1)).allow(1, 0)), (true, true));
        assert_eq!([0, 1].map(|number| remaining(&table.key(rival(number)), 0)), [1, 0]);
    });
}
