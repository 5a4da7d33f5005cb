//! pawl's Rust types as subjects.

use crate::suite::Subject;
use crate::work::{Call, Keys, Work};
use pawl_core::{BareBucket, BareQuota, Clocked, ClockedTable, Decision, Limiter, Mapping, Monotonic, Permits};
use pawl_core::{Refusal, Table, TableConfig, Word};
use std::hint::black_box;

pub type Heap = Limiter<Box<[Word]>>;
pub type Texts = Table<Mapping>;
pub struct Integers(Table<Mapping>);
/// Many bare buckets share one quota, so it lies apart.
pub struct Bare(BareBucket, Box<BareQuota>);

macro_rules! subject {
    ($type:ty, |$work:ident| $new:expr, |$self:ident, $call:ident| $allow:expr) => {
        impl Subject for $type {
            const NAME: &str = "pawl";
            #[inline(always)]
            fn new($work: &Work) -> Self {
                $new
            }
            #[inline(always)]
            fn allow(&$self, $call: Call) -> bool {
                $allow
            }
        }
    };
}

subject!(Limiter, |work| Limiter::try_new(work.quota(), 0).unwrap(), |self, call| self.allow(1, call.now));
subject!(Heap, |work| Limiter::allocate(work.quota(), 0).unwrap(), |self, call| self.allow(1, call.now));
subject!(Bare, |work| Self(BareBucket::new(), Box::new(BareQuota::new(work.quota()))), |self, call| {
    self.0.under(&self.1).allow(1, call.now)
});
subject!(Texts, |work| table(work), |self, call| self.key(call.text()).allow(1, call.now));
subject!(Integers, |work| Self(table(work)), |self, call| self.0.key(call.key.to_le_bytes()).allow(1, call.now));
subject!(Permits, |work| Permits::new(work.limit as u32), |self, _call| {
    self.try_acquire(1).map(|permit| permit.forget()).is_ok()
});

pub type OnClock = Clocked<Monotonic>;
pub type HeapOnClock = Clocked<Monotonic, Box<[Word]>>;
pub type TextsOnClock = ClockedTable<Monotonic, Mapping>;

subject!(OnClock, |work| Limiter::new(work.quota()).with_clock(Monotonic), |self, _call| self.allow(1));
subject!(HeapOnClock, |work| <Heap as Subject>::new(work).with_clock(Monotonic), |self, _call| self.allow(1));
subject!(TextsOnClock, |work| table(work).with_clock(Monotonic), |self, call| self.key(call.text()).allow(1));

/// The processor's counter, read as the manual shows.
pub struct Counter(quanta::Clock);
pub type OnCounter = Clocked<Counter>;

impl pawl_core::Clock for Counter {
    #[inline(always)]
    fn now_ns(&self) -> u64 {
        self.0.delta_as_nanos(0, self.0.raw())
    }
}

subject!(OnCounter, |work| Limiter::new(work.quota()).with_clock(Counter(Default::default())), |self, _call| {
    self.allow(1)
});

fn table(work: &Work) -> Table<Mapping> {
    let Keys::Rules(rules) = work.keys else {
        return Table::allocate(TableConfig::new(work.quota(), work.keys.count()), 0).unwrap();
    };
    let table = Table::allocate(TableConfig::new(work.quota(), 0).with_rules(rules), 0).unwrap();
    work.keys.texts().iter().for_each(|key| table.add(key, work.quota(), 0).unwrap());
    table
}

/// Whether a decision admitted. It uses each number, so that none is optimised away.
#[inline(always)]
pub fn admitted(result: Result<Decision, Refusal>) -> bool {
    let (Ok(decision) | Err(Refusal::Limited(decision))) = result else { panic!("wrong answers: an error") };
    // One by one, since copying the whole would be timed too.
    black_box(decision.remaining);
    black_box(decision.reset_after_ns);
    assert!(result.is_ok() == (black_box(decision.retry_after_ns) == 0), "wrong answers: the wait contradicts it");
    result.is_ok()
}
