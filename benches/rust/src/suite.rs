//! Hands a benchmark to criterion: sets up its subject, makes the calls and checks their answers.

use crate::race::{Batch, Padded, Race};
use crate::work::{Call, Level, Work};
use criterion::{Criterion, SamplingMode};
use std::hint::black_box;
use std::time::Duration;

/// criterion prints whole nanoseconds for an iteration, so one is this many calls.
const CALLS_PER_ITERATION: u64 = 1000;

/// pawl or a peer, made for one workload.
pub trait Subject: Sync + 'static {
    const NAME: &str;
    fn new(work: &Work) -> Self;
    /// Takes one token.
    fn allow(&self, call: Call) -> bool;
}

/// Two limiters, for a claim on both.
pub struct Pair<S>(pub Padded<S>, pub Padded<S>);

impl<S: Subject> Subject for Pair<S> {
    const NAME: &str = S::NAME;
    fn new(work: &Work) -> Self {
        Self(Padded(S::new(work)), Padded(S::new(work)))
    }
    fn allow(&self, call: Call) -> bool {
        self.0.allow(call) && self.1.allow(call)
    }
}

pub struct Suite {
    pub criterion: Criterion,
    /// The start of each row's name.
    pub language: &'static str,
}

impl Suite {
    pub fn allow<S: Subject>(&mut self, work: Work) {
        self.time("allow", work, S::allow);
    }

    /// `operation` says whether it was admitted, or did what it should.
    pub fn time<S: Subject>(&mut self, name: &str, work: Work, operation: impl Fn(&S, Call) -> bool + Copy + Sync) {
        self.run(name, work, S::NAME, &|| {
            let (texts, step) = (&*work.keys.texts().leak(), work.step());
            let subject = filled::<S>(&work, texts);
            Box::new(move |first, calls| {
                let (mut admitted, mut now) = (0, first * step);
                for index in first..first + calls {
                    now += step;
                    // The subject and the time are opaque, so that no quota is folded or kept in registers.
                    let call = Call { index, now: black_box(now), key: work.keys.visit(index), texts };
                    admitted += u64::from(operation(black_box(subject), call));
                }
                admitted
            })
        });
    }

    /// `prepare` runs only if criterion's filter picks this benchmark.
    fn run<'a>(&mut self, name: &str, work: Work, subject: &str, prepare: &dyn Fn() -> Batch<'a>) {
        let mut race = None;
        let mut group = self.criterion.benchmark_group(format!("{}/{name}/{work}", self.language));
        group.sampling_mode(SamplingMode::Flat).bench_function(format!("by={subject}"), |bencher| {
            let race = race.get_or_insert_with(|| Race::new(work, prepare()));
            bencher.iter_custom(|iterations| {
                let goal = iterations * CALLS_PER_ITERATION;
                let lap = race.lap(goal);
                let expected = if work.level == Level::Spent { 0 } else { lap.calls };
                assert!(lap.admitted == expected, "wrong answers: {} of {} admitted", lap.admitted, lap.calls);
                Duration::from_secs_f64(lap.elapsed.as_secs_f64() * goal as f64 / lap.calls as f64)
            });
        });
        group.finish();
        if let Some(race) = race {
            race.print_other_figures();
        }
    }
}

/// A subject whose keys have all been used.
fn filled<S: Subject>(work: &Work, texts: &[String]) -> &'static S {
    let (count, before) = (work.keys.count(), (work.unit == Some("bytes")).then(resident_bytes));
    let subject = &**Box::leak(Box::new(Padded(S::new(work))));
    for index in 0..count {
        // The stride is a prime, so that a peer's copies of the keys do not lie in the order of the visits.
        let call = Call { index, now: 0, key: index * 7919 % count, texts };
        assert!((0..work.used()).all(|_| subject.allow(call)), "wrong answers: a new key was refused");
    }
    if let Some(before) = before {
        println!("{:.1} bytes", (resident_bytes() - before) / count as f64);
    }
    subject
}

/// The process's memory that is in use and is no file's.
fn resident_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/smaps_rollup").expect("cannot read the memory in use");
    let kibibytes = status.split_whitespace().skip_while(|&word| word != "Anonymous:").nth(1);
    1024.0 * kibibytes.and_then(|word| word.parse::<f64>().ok()).expect("no anonymous memory is listed")
}
