//! What the C ABI needs beyond the public API. It can change in any release.

pub use crate::clock::refusal_stands;
pub use crate::limiter::{Receipt, limiter_extent};
pub use crate::remote::{EPOCH, Proposal, REQUEST_SIZE, Remote, Reply, SCRIPT};
pub use crate::table::table_extent;
pub use crate::types::status_text;

use crate::algorithm::Refused;
use crate::joint::Claim;
use crate::limiter::{Limiter, Permits, Reservation, Storage, Store};
use crate::state::header::{self, Kind};
use crate::state::operations::{AcquireUpTo, Admit};
use crate::sync::Word;
use crate::table::{Key, Table};
use crate::types::{Decision, Error, Refusal};

/// The limiter in `memory`, unexamined: each call checks the magic number.
#[inline]
pub fn limiter(memory: &[Word]) -> Limiter<&[Word]> {
    Limiter(memory)
}

/// Whether a table starts with this word.
#[inline]
pub fn check_table(first: &Word) -> Result<(), Error> {
    header::algorithm(header::load_magic(first), Kind::Table).map(drop)
}

/// The table in `memory`, which has passed [`check_table`].
#[inline]
pub fn table(memory: &[Word]) -> Table<&[Word]> {
    Table(memory)
}

/// [`Table::key`], for as long as the memory lives.
#[inline(always)]
pub fn key<'a>(table: Table<&'a [Word]>, key: &[u8]) -> Limiter<Key<'a>> {
    Limiter(Key::new(table.0, key))
}

/// [`Limiter::claim`], for as long as the memory lives.
#[inline]
pub fn claim_limiter(limiter: Limiter<&[Word]>, n: u64) -> Claim<'_> {
    Claim::on_limiter(limiter.0, n)
}

/// [`Permits::claim`], for as long as the memory lives.
#[inline]
pub fn claim_permits(memory: &[Word], n: u64) -> Result<Claim<'_>, Error> {
    Permits::attach(memory).map(|_| Claim::on_permits(memory, n))
}

/// [`Limiter::try_acquire`], giving only its status.
#[inline(always)]
pub fn admit(limiter: &Limiter<impl Store>, n: u64, now: u64) -> i32 {
    let refusal = match limiter.0.update(Admit::new(n), now) {
        Ok(()) => return 0,
        Err(Refused::Limited(_)) => Refusal::Limited(Decision::default()),
        Err(Refused::Never) => Refusal::Never(Decision::default()),
        Err(Refused::Error(error)) => Refusal::Error(error),
    };
    refusal.status()
}

/// [`Limiter::acquire_up_to`], giving the decision too.
#[inline]
pub fn acquire_up_to(limiter: &Limiter<impl Store>, n: u64, now: u64) -> Result<(u64, Decision), Refusal> {
    limiter.0.update(AcquireUpTo(n), now)
}

/// What it takes to cancel `reservation`.
#[inline]
pub fn receipt(reservation: &Reservation) -> Receipt {
    reservation.receipt
}

/// The word of the limiter in `memory` that changes with every grant.
#[inline]
pub fn state_word<M: AsRef<[Word]>>(memory: &M) -> Option<&Word> {
    memory.state_word()
}
