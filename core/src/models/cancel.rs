//! Cancels that race. Each gives back its whole cost from the tail of the queue, or nothing.

use super::harness::{MEDIUM, check, race};
use super::{full, one_per, tokens};
use crate::{Limiter, Reservation};

fn book(limiter: &Limiter) -> Reservation {
    limiter.reserve(1, 100, 0).unwrap()
}

fn cancel(reservation: Reservation) -> impl FnOnce(&Limiter) -> bool {
    move |limiter| limiter.cancel(reservation, 0).unwrap()
}

#[test]
fn two_cancels() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 1));
        let (earlier, later) = (book(&limiter), book(&limiter));
        let (later_undone, earlier_undone) = race(&limiter, cancel(later), cancel(earlier));
        assert!(later_undone);
        assert_eq!(tokens(&limiter), i64::from(earlier_undone));
    });
}

#[test]
fn cancel_against_a_booking() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 1));
        let first = book(&limiter);
        let (undone, second) = race(&limiter, cancel(first), book);
        let slots = (second.ready_at_ns(), book(&limiter).ready_at_ns());
        assert_eq!(slots, if undone { (0, 10) } else { (10, 20) });
    });
}

#[test]
fn cancel_against_a_change() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 2));
        let booking = book(&limiter);
        let ((), undone) = race(&limiter, |limiter| limiter.set_quota(one_per(5, 3), 0).unwrap(), cancel(booking));
        assert_eq!(tokens(&limiter), 1 + i64::from(undone));
    });
}

/// The second booking leaves the same count as the first, so only the salt tells them apart.
#[test]
fn cancel_spares_a_booking_under_a_new_quota() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 2));
        let first = book(&limiter);
        let shrink_and_book = |limiter: &Limiter| {
            limiter.set_quota(one_per(10, 1), 0).unwrap();
            book(limiter).ready_at_ns()
        };
        assert_eq!(race(&limiter, shrink_and_book, cancel(first)).0, 0);
        assert_eq!(tokens(&limiter), 0);
    });
}

/// Both find that the bucket has no id yet. The later booking can go back, and then the earlier.
#[test]
fn first_reservations_agree_on_an_id() {
    check(MEDIUM, || {
        let limiter = full(one_per(10, 1));
        let (a, b) = race(&limiter, book, |limiter| limiter.reserve(1, 100, 1).unwrap());
        let [later, earlier] = if a.ready_at_ns() > b.ready_at_ns() { [a, b] } else { [b, a] };
        assert!(cancel(later)(&limiter) && cancel(earlier)(&limiter));
    });
}
