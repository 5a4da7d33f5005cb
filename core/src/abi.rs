//! What the C ABI needs beyond the public API. It can change in any release.

pub use crate::algorithm::Keep;
pub use crate::clock::refusal_stands;
pub use crate::file::{Clocks, MAX_MISMATCH_LEN, Opening, Wanted, describe_mismatch, open_file};
pub use crate::limiter::{GAPS_HEADER_WORDS, Gaps, Receipt, Request, limiter_extent};
pub use crate::remote::{EPOCH, Proposal, REQUEST_SIZE, Remote, Reply, SCRIPT};
pub use crate::state::LAST_READING;
pub use crate::table::{in_slices, table_extent};
pub use crate::types::status_text;

use crate::joint::Claim;
use crate::limiter::{Limiter, Permits, Reservation, Storage, Store};
use crate::state::{Kind, algorithm_in, load_magic};
use crate::sync::Word;
use crate::table::{Key, Table};
use crate::types::{Decision, Error};
use core::cell::Cell;

/// The limiter in `memory`, unexamined: each call checks the magic number.
pub fn limiter(memory: &[Word]) -> Limiter<&[Word]> {
    Limiter(memory)
}

/// Whether a table starts with this word.
#[inline]
pub fn check_table(first: &Word) -> Result<(), Error> {
    algorithm_in(load_magic(first), Kind::Table).map(drop)
}

/// The table in `memory`, which has passed [`check_table`].
pub fn table(memory: &[Word]) -> Table<&[Word]> {
    Table(memory)
}

/// [`Table::key`], for as long as the memory lives.
#[cfg_attr(target_pointer_width = "64", inline(always))]
pub fn key<'a>(table: Table<&'a [Word]>, key: &[u8]) -> Limiter<Key<'a>> {
    Limiter(Key::new(table.0, key))
}

/// [`Limiter::claim`], for as long as the memory lives.
pub fn claim_limiter(limiter: Limiter<&[Word]>, n: u64) -> Claim<'_> {
    Claim::on_limiter(limiter.0, n)
}

/// [`Permits::claim`], for as long as the memory lives.
pub fn claim_permits(memory: &[Word], n: u64) -> Result<Claim<'_>, Error> {
    Permits::attach(memory).map(|_| Claim::on_permits(memory, n))
}

/// [`Limiter::try_acquire`], as a status. It works out the numbers only if there is an `out` for them.
#[inline(always)]
pub fn try_acquire(limiter: &Limiter<impl Store>, n: u64, now: u64, out: Option<&Cell<Decision>>) -> i32 {
    let status = limiter.0.update_inline(
        now,
        #[inline(always)]
        move |it, _| it.judge(n, out).map(|(write, verdict)| (write, verdict as i32)),
    );
    status.unwrap_or_else(|error| error as i32)
}

/// [`Limiter::reset`], which never waits for another setter.
pub fn try_reset(limiter: &Limiter<impl Store>, now: u64) -> Result<(), Error> {
    limiter.0.forget_usage(now)
}

/// What it takes to cancel `reservation`.
pub fn receipt(reservation: &Reservation) -> Receipt {
    reservation.receipt
}

/// The word of the limiter in `memory` that changes with every grant.
pub fn state_word<M: AsRef<[Word]>>(memory: &M) -> Option<&Word> {
    memory.state_word()
}

/// The words that hold `limiter`.
pub fn limiter_words<M: AsRef<[Word]>>(limiter: &Limiter<M>) -> &[Word] {
    limiter.0.as_ref()
}

/// The words that hold `permits`.
pub fn permits_words<M: AsRef<[Word]>>(permits: &Permits<M>) -> &[Word] {
    permits.words()
}

/// The words that hold `table`.
pub fn table_words<M: AsRef<[Word]>>(table: &Table<M>) -> &[Word] {
    table.0.as_ref()
}
