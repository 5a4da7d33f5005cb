//! The C rows: libpawl.a as `benches/c/calls.c` calls it, beside Rust peers behind a C function.

use crate::baselines::{Bucket, Fixed, Sliding, allow_both};
use crate::peers::{Governor, GovernorDeciding, GovernorOnClock, GovernorTexts, GovernorTextsOnClock};
use crate::suite::{Pair, Subject, Suite};
use crate::work::{Call, Keys, Kind, Work};
use crate::{BUCKET, FIXED, PACER, PERMITS, SLIDING};
use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::NonNull;
use std::sync::Mutex;
use tokio::sync::Semaphore;

/// A limiter, a table or permits that C made and never frees.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct State(NonNull<c_void>);

// SAFETY: any thread may call pawl on the same state.
unsafe impl Sync for State {}

// The library checks what kind of state it is given, so only a key's pointer can make a call unsound.
unsafe extern "C" {
    safe fn new_limiter(algorithm: u32, limit: u64, period: u64, burst: u64, queue: u64) -> Option<State>;
    safe fn new_table(algorithm: u32, limit: u64, period: u64, burst: u64, keys: u64) -> Option<State>;
    safe fn new_permits(limit: u32) -> Option<State>;
    safe fn limiter_allow(limiter: State, now: u64) -> i32;
    safe fn limiter_allow_now(limiter: State) -> i32;
    safe fn limiter_try_acquire(limiter: State, now: u64) -> i32;
    safe fn limiter_reserve(limiter: State, now: u64) -> i32;
    safe fn limiters_try_acquire_all(first: State, second: State, now: u64) -> i32;
    fn table_allow(table: State, key: *const u8, len: usize, now: u64) -> i32;
    fn table_allow_now(table: State, key: *const u8, len: usize) -> i32;
    safe fn permits_take(permits: State) -> i32;
    safe fn permits_release(permits: State) -> i32;
}

/// Whether a status is `PAWL_OK`. The only other right one is `PAWL_LIMITED`.
#[inline(always)]
fn ok(status: i32) -> bool {
    assert!(matches!(status, 0 | 1), "wrong answers: an unexpected status");
    status == 0
}

/// `PAWL_TOKEN_BUCKET` and its like.
fn algorithm(work: &Work) -> u32 {
    match work.kind {
        Kind::Bucket | Kind::Pacer => 0,
        Kind::Fixed => 1,
        Kind::Sliding => 2,
        Kind::Permits => 3,
        Kind::Counter => 4,
    }
}

struct Limiter<const CLOCK: bool = false>(State);
struct Table<const CLOCK: bool = false>(State);
struct Permits(State);

impl<const CLOCK: bool> Subject for Limiter<CLOCK> {
    const NAME: &str = "pawl";
    fn new(work: &Work) -> Self {
        let quota = work.quota();
        Self(new_limiter(algorithm(work), quota.limit, quota.period_ns, quota.burst, quota.queue).unwrap())
    }
    #[inline(always)]
    fn allow(&self, call: Call) -> bool {
        ok(if CLOCK { limiter_allow_now(self.0) } else { limiter_allow(self.0, call.now) })
    }
}

impl<const CLOCK: bool> Subject for Table<CLOCK> {
    const NAME: &str = "pawl";
    fn new(work: &Work) -> Self {
        let quota = work.quota();
        Self(new_table(algorithm(work), quota.limit, quota.period_ns, quota.burst, work.keys.count()).unwrap())
    }
    #[inline(always)]
    fn allow(&self, call: Call) -> bool {
        let (key, len) = (call.text().as_ptr(), call.text().len());
        // SAFETY: the key has `len` bytes.
        ok(unsafe { if CLOCK { table_allow_now(self.0, key, len) } else { table_allow(self.0, key, len, call.now) } })
    }
}

impl Subject for Permits {
    const NAME: &str = "pawl";
    fn new(work: &Work) -> Self {
        Self(new_permits(work.limit as u32).unwrap())
    }
    fn allow(&self, _: Call) -> bool {
        ok(permits_take(self.0))
    }
}

/// Times a peer behind one call that cannot be inlined, which a C program would have to make to reach it.
fn wrapped<S, F>(suite: &mut Suite, name: &str, work: Work, operation: F)
where
    S: Subject,
    F: Fn(&S, Call) -> bool + Copy + Sync,
{
    extern "C" fn entry<S, F: Fn(&S, Call) -> bool>(
        operation: &F,
        subject: &S,
        key: Option<&String>,
        now: u64,
    ) -> bool {
        operation(subject, Call { index: 0, now, key: 0, texts: key.map_or(&[], std::slice::from_ref) })
    }
    let entry = black_box(entry::<S, F> as extern "C" fn(&F, &S, Option<&String>, u64) -> bool);
    if work.keys == Keys::None {
        suite.time(name, work, move |subject: &S, call| entry(&operation, subject, None, call.now));
    } else {
        suite.time(name, work, move |subject: &S, call| entry(&operation, subject, Some(call.text()), call.now));
    }
}

fn allow<Ours: Subject, Peer: Subject>(suite: &mut Suite, work: Work) {
    suite.allow::<Ours>(work);
    wrapped(suite, "allow", work, Peer::allow);
}

pub fn rows(suite: &mut Suite) {
    for work in [BUCKET, BUCKET.refusing(), BUCKET.two_threads()] {
        allow::<Limiter, Governor>(suite, work);
        allow::<Limiter<true>, GovernorOnClock>(suite, work.clock());
        allow::<Table, GovernorTexts>(suite, work.keys(Keys::Texts(1000)));
        allow::<Table<true>, GovernorTextsOnClock>(suite, work.keys(Keys::Texts(1000)).clock());

        suite.time("try_acquire", work, |limiter: &Limiter, call| ok(limiter_try_acquire(limiter.0, call.now)));
        wrapped(suite, "try_acquire", work, GovernorDeciding::allow);
        suite.time("try_acquire_all", work, |Pair(first, second): &Pair<Limiter>, call| {
            ok(limiters_try_acquire_all(first.0.0, second.0.0, call.now))
        });
        wrapped::<Pair<Mutex<Bucket>>, _>(suite, "try_acquire_all", work, allow_both);
    }
    allow::<Table, GovernorTexts>(suite, BUCKET.keys(Keys::Texts(1_000_000)));
    allow::<Limiter, Mutex<Fixed>>(suite, FIXED);
    allow::<Limiter, Mutex<Sliding>>(suite, SLIDING);
    suite.allow::<Limiter>(Work::new(Kind::Fixed, 61_803));
    suite.allow::<Limiter>(Work::new(Kind::Counter, 61_803));
    suite.time("reserve", PACER, |pacer: &Limiter, call| ok(limiter_reserve(pacer.0, call.now)));
    for work in [PERMITS, PERMITS.refusing(), PERMITS.two_threads()] {
        suite.time("hold", work, |permits: &Permits, _| ok(permits_take(permits.0)) && ok(permits_release(permits.0)));
        wrapped(suite, "hold", work, |semaphore: &Semaphore, _| semaphore.try_acquire().is_ok());
    }
}
