//! The Rust rows.

use crate::baselines::{Bucket, Fixed, MutexOnClock, Plain, Sharded, Sliding, allow_both};
use crate::pawl::{Bare, Heap, HeapOnClock, Integers, OnClock, OnCounter, Texts, TextsOnClock, admitted};
use crate::peers::{
    Governor, GovernorDeciding, GovernorIntegers, GovernorOnClock, GovernorTexts, GovernorTextsOnClock,
};
use crate::suite::{Pair, Subject, Suite};
use crate::work::{Call, Keys, Kind, Work};
use crate::{BUCKET, FIXED, PACER, PERMITS, SLIDING};
use pawl_core::{Algorithm, FOREVER, Limiter, Permits, Quota, SECOND, try_acquire_all};
use std::hint::black_box;
use std::sync::Mutex;
use tokio::sync::Semaphore;

const KEYS: Keys = Keys::Texts(1000);

pub fn rows(suite: &mut Suite) {
    one_bucket(suite);
    keyed_buckets(suite);
    windows(suite);
    counters(suite);
    permits(suite);
    other_operations(suite);
    set_up(suite);
}

fn allow<Ours: Subject, Peer: Subject>(suite: &mut Suite, work: Work) {
    suite.allow::<Ours>(work);
    suite.allow::<Peer>(work);
}

fn one_bucket(suite: &mut Suite) {
    let two = BUCKET.two_threads();
    for work in [BUCKET, BUCKET.refusing(), two, two.refusing(), two.unit("p99.9"), two.unit("share")] {
        allow::<Limiter, Governor>(suite, work);
        allow::<OnClock, GovernorOnClock>(suite, work.clock());
    }
    // This rate divides a second, which 997 does not.
    allow::<Limiter, Governor>(suite, Work::new(Kind::Bucket, 1000));
    for work in [BUCKET, BUCKET.refusing(), two] {
        suite.time("allow-bare", work, Bare::allow);
        suite.time("allow-bare", work, Governor::allow);
        suite.time("allow-quanta", work.clock(), <OnCounter as Subject>::allow);
        suite.time("allow-quanta", work.clock(), GovernorOnClock::allow);
        suite.time("try_acquire", work, |limiter: &Limiter, call| admitted(limiter.try_acquire(1, call.now)));
        suite.time("try_acquire", work, GovernorDeciding::allow);
        suite.time("try_acquire_all", work, |Pair(first, second): &Pair<Limiter>, call| {
            try_acquire_all(&[first.claim(1), second.claim(1)], call.now).is_ok()
        });
        suite.time::<Pair<Mutex<Bucket>>>("try_acquire_all", work, allow_both);
    }
}

fn keyed_buckets(suite: &mut Suite) {
    for work in [BUCKET, BUCKET.refusing(), BUCKET.two_threads()] {
        for count in [1, 37, 1000, 61_803, 1_000_000] {
            allow::<Texts, GovernorTexts>(suite, work.keys(Keys::Texts(count)));
        }
        for count in [1000, 1_000_000] {
            allow::<Integers, GovernorIntegers>(suite, work.keys(Keys::Integers(count)));
            allow::<TextsOnClock, GovernorTextsOnClock>(suite, work.keys(Keys::Texts(count)).clock());
        }
        allow::<Texts, Sharded<Bucket>>(suite, work.keys(Keys::Rules(1000)));
    }
    allow::<Texts, GovernorTexts>(suite, BUCKET.keys(Keys::Long(37)));
    allow::<Texts, GovernorTexts>(suite, BUCKET.keys(KEYS).two_threads().unit("p99.9"));
    allow::<Texts, GovernorTexts>(suite, BUCKET.keys(Keys::Texts(1_000_000)).unit("bytes"));
    allow::<Integers, GovernorIntegers>(suite, BUCKET.keys(Keys::New(61_803)));
    // Time all but stands still, so the table stays full.
    suite.time("overflow", BUCKET.keys(Keys::New(1000)), |table: &Integers, call| {
        table.allow(Call { now: call.now >> 20, ..call })
    });
}

fn windows(suite: &mut Suite) {
    fn window<Ours: Subject, OursOnClock: Subject, A: Plain>(suite: &mut Suite, small: Work) {
        let large = Work::new(small.kind, 61_803);
        for work in [small, small.refusing(), small.refusing().two_threads(), large, large.refusing()] {
            allow::<Ours, Mutex<A>>(suite, work);
        }
        for work in [large, large.two_threads(), large.two_threads().unit("p99.9")] {
            allow::<OursOnClock, MutexOnClock<A>>(suite, work.clock());
        }
        for work in [small.keys(KEYS), small.keys(KEYS).refusing(), small.keys(Keys::Texts(61_803))] {
            allow::<Texts, Sharded<A>>(suite, work);
        }
    }
    window::<Limiter, OnClock, Fixed>(suite, FIXED);
    window::<Heap, HeapOnClock, Sliding>(suite, SLIDING);
}

/// A sliding counter, beside pawl's own fixed window under the same calls.
fn counters(suite: &mut Suite) {
    struct Window<S>(S);

    impl<S: Subject> Subject for Window<S> {
        const NAME: &str = "fixed-window";
        fn new(work: &Work) -> Self {
            Self(S::new(&Work { kind: Kind::Fixed, ..*work }))
        }
        #[inline(always)]
        fn allow(&self, call: Call) -> bool {
            self.0.allow(call)
        }
    }

    // Under the small limit, most calls open a segment.
    for work in [37, 61_803].map(|limit| Work::new(Kind::Counter, limit)) {
        for work in [work, work.refusing()] {
            allow::<Heap, Window<Heap>>(suite, work);
            allow::<Texts, Window<Texts>>(suite, work.keys(KEYS));
        }
    }
    let work = Work::new(Kind::Counter, 61_803);
    suite.time("allow-1000", work, |limiter: &Heap, call| limiter.allow(1000, call.now * 1020));
    suite.time("refund", work, |limiter: &Heap, Call { now, .. }| {
        limiter.allow(9, now) && limiter.refund(8, now, now).is_ok()
    });
}

fn permits(suite: &mut Suite) {
    let two = PERMITS.two_threads();
    for work in [PERMITS, PERMITS.refusing(), two, two.unit("p99.9"), two.unit("share")] {
        suite.time("hold", work, |permits: &Permits, _| permits.try_acquire(1).is_ok());
        suite.time("hold", work, |semaphore: &Semaphore, _| semaphore.try_acquire().is_ok());
    }
    suite.time("hold", PERMITS.keys(KEYS), |table: &Texts, call| {
        Subject::allow(table, call) && table.key(call.text()).release(1).is_ok()
    });
}

/// Operations that no peer has, on a lone limiter and on a key.
fn other_operations(suite: &mut Suite) {
    macro_rules! time {
        ($name:literal, $works:expr, |$limiter:ident, $now:ident| $operation:expr) => {
            for work in $works {
                suite.time($name, work, |$limiter: &Heap, Call { now: $now, .. }| $operation);
                suite.time($name, work.keys(KEYS), |table: &Texts, call| {
                    let ($limiter, $now) = (table.key(call.text()), call.now);
                    $operation
                });
            }
        };
    }
    let all = [BUCKET, FIXED, SLIDING];
    time!("try_acquire", [FIXED, SLIDING], |limiter, now| admitted(limiter.try_acquire(1, now)));
    time!("peek", all, |limiter, now| admitted(limiter.peek(1, now)));
    time!("acquire_up_to", [BUCKET], |limiter, now| limiter.acquire_up_to(997, now).is_ok_and(|n| n > 0));
    time!("charge", all, |limiter, now| limiter.charge(1, now).is_ok());
    time!("balance", [BUCKET], |limiter, now| {
        limiter.balance(now).is_ok_and(|balance| balance.ticks == 997 * balance.ticks_per_token as i64)
    });
    time!("refund", [BUCKET, FIXED].map(Work::last_token), |limiter, now| limiter.allow(1, now)
        && limiter.refund(1, now, now).is_ok());
    time!("reset", all.map(Work::last_token), |limiter, now| limiter.reset(now).is_ok() && limiter.allow(1, now));
    time!("reserve", [PACER], |pacer, now| black_box(&pacer.reserve(1, FOREVER, now)).is_ok());
    // If one cancel failed, the next booking would have to wait too long.
    time!("cancel", [PACER], |pacer, now| {
        pacer.reserve(1, SECOND / 997 * 3 / 2, now).is_ok_and(|booking| pacer.cancel(booking, now) == Ok(true))
    });

    suite.time("try_acquire", BUCKET.keys(KEYS), |table: &Texts, call| {
        admitted(table.key(call.text()).try_acquire(1, call.now))
    });
    suite.time("try_acquire_all", BUCKET.keys(KEYS), |Pair(first, second): &Pair<Texts>, call| {
        try_acquire_all(&[first.key(call.text()).claim(1), second.key(call.text()).claim(1)], call.now).is_ok()
    });
    // Time runs over a thousand times as fast, to make room for the cost.
    suite.time("allow-1000", Work::new(Kind::Sliding, 61_803), |limiter: &Heap, call| {
        limiter.allow(1000, call.now * 1020)
    });
}

fn set_up(suite: &mut Suite) {
    fn create<S: Subject>(suite: &mut Suite, work: Work) {
        suite.time("create", work, move |_: &S, call| black_box(&S::new(black_box(&work))).allow(call));
    }
    create::<Limiter>(suite, BUCKET);
    create::<Governor>(suite, BUCKET);
    create::<Heap>(suite, SLIDING);
    create::<Mutex<Sliding>>(suite, SLIDING);
    create::<Texts>(suite, BUCKET.keys(KEYS));
    create::<GovernorTexts>(suite, BUCKET.keys(KEYS));

    for work in [BUCKET, FIXED, SLIDING].map(Work::last_token) {
        let quotas = [work.quota(), Work { limit: work.limit - 1, ..work }.quota()];
        let other = move |call: Call| black_box(quotas[call.index as usize % 2]);
        suite.time("set_quota", work, |limiter: &Heap, call| limiter.set_quota(other(call), 0).is_ok());
        suite.time("set_quota", work.keys(KEYS), |table: &Texts, call| table.set_quota(other(call), 0).is_ok());
        let rules = work.keys(Keys::Rules(1000));
        suite.time("set", rules, |table: &Texts, call| table.set(call.text(), other(call), 0).is_ok());
        suite.time("del-add", rules, |table: &Texts, call| {
            table.del(call.text()).is_ok() && table.add(call.text(), other(call), 0).is_ok()
        });
    }
    suite.time("parse", BUCKET, |_: &Limiter, _| {
        Quota::parse(Algorithm::TokenBucket, black_box("997/s")).is_ok_and(|quota| quota.limit == 997)
    });
}
