//! A limiter, and what it needs of the place where its state lives.

use crate::algorithm::{Date, Field, QUOTA_WORDS, Refund};
use crate::state::{Operation, View};
use crate::sync::{Ordering, Word};
use crate::types::{Error, Quota};

pub(super) const HEADER_WORDS: usize = 6;

/// The [`Word`]s in a limiter, leaving aside a sliding window's or counter's log.
pub const LIMITER_WORDS: usize = HEADER_WORDS + 2 * QUOTA_WORDS;

/// A rate limiter that any number of threads and interrupts can share.
///
/// Every call takes `now`, in nanoseconds from any origin. Times may arrive out of order: in a decision an older one
/// never creates capacity, and one before the limiter's creation counts as its creation. A cost `n` is granted whole
/// or not at all. An operation that the algorithm lacks is [`Error::Unsupported`].
/// [`with_clock`](Self::with_clock) gives calls that read the time themselves, and a blocking `wait`.
///
/// `S` is where the state lives:
///
/// | From | Type | Holds |
/// |---|---|---|
/// | [`new`](Self::new), [`try_new`](Self::try_new) | `Limiter` | A bucket or a fixed window |
/// | [`with_log`](Limiter::with_log) | `Limiter<[Word; N]>` | A sliding window or counter, with no allocation |
/// | `allocate` (`std`) | `Limiter<Box<[Word]>>` | Any of them, on the heap |
/// | `shared` (`std`) | `Limiter<Mapping>` | Any of them, in a file that processes share |
/// | [`Table::key`](crate::Table::key) | `Limiter<Key>` | One key of a table |
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Limiter<S = [Word; LIMITER_WORDS]>(pub(crate) S);

/// Where a limiter's state lives. Use it as the bound of code that takes any [`Limiter`]. It is sealed.
pub trait Store: Storage {}

impl<S: Storage> Store for S {}

/// The methods of a [`Store`], which other crates cannot name.
pub trait Storage {
    /// What its prepared quota is made of.
    type Field: Field;

    /// Carries out `operation`.
    fn update<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Self::Field, T, E>) -> Result<T, E>;

    /// The same, with a bucket's steps inlined into the caller. It is for acquiring, which is most calls.
    /// Unoptimised builds keep them out of line, to spare the caller's stack.
    #[inline(always)]
    fn update_inline<T, E: From<Error>>(&self, now: u64, operation: impl Operation<Self::Field, T, E>) -> Result<T, E> {
        self.update(now, operation)
    }

    /// The state, if it is a bucket's, has a quota that can change, and is found at the first look.
    fn bucket_view(&self) -> Option<View<'_>> {
        None
    }

    fn quota_in_force(&self) -> Result<Quota, Error>;

    fn forget_usage(&self, now: u64) -> Result<(), Error>;

    /// The number that this bucket's reservations carry. With `assign_at`, it gets one if it has none. It is never 0
    /// after that, and another limiter or key has it only with odds of 2^-63.
    fn id(&self, assign_at: Option<u64>) -> Result<u64, Error>;

    /// Whether a call can be refused only because its time is older than another call's.
    fn minds_stale_time(&self) -> bool {
        true
    }

    /// A caller's `time`, as the time that an operation's standing is on.
    fn own_time(&self, time: u64) -> u64 {
        time
    }

    /// The word that holds the [`Date`], if the algorithm has a use for one.
    fn date_word(&self) -> Option<&Word> {
        None
    }

    /// The lock that its setters take.
    fn lock_word(&self) -> Option<&Word> {
        None
    }

    /// The word that changes with every grant, if it can be found without a search.
    fn state_word(&self) -> Option<&Word> {
        None
    }
}

/// Tells `store` that `now` is `unix_ns` in Unix time.
pub(crate) fn set_date(store: &impl Storage, unix_ns: u64, now: u64) -> Result<(), Error> {
    let Some(word) = store.date_word() else { return Ok(()) };
    // Relaxed: the date stands alone.
    Date::new(unix_ns, store.own_time(now)).map(|date| word.store(date.0, Ordering::Relaxed))
}

/// Gives back a cost, in as many steps as it takes. `update` carries out one.
#[inline]
pub(crate) fn in_steps(
    mut refund: Refund,
    update: impl Fn(Refund) -> Result<Option<Refund>, Error>,
) -> Result<(), Error> {
    while let Some(rest) = update(refund)? {
        refund = rest;
    }
    Ok(())
}
