//! The loop that pawl and its peers all run in.

use criterion::{Criterion, SamplingMode};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// Calls between two looks at the stop flag. It is prime, so that timing one call of each batch follows no rhythm.
const BATCH: u64 = 61;
/// The calls that the faster thread makes in a run for latency.
const TAIL_CALLS: u64 = 4_000_000;

/// Keeps a value off the cache lines of its neighbours.
#[repr(align(128))]
struct Alone<T>(T);

/// What to do with each benchmark.
pub enum Rig {
    Criterion(Box<Criterion>),
    /// Print the p99.9 latency of the benchmark with this id, and the slower thread's share of its calls.
    Tail(String),
    /// Print the time of a call in one long run of the benchmark with this id.
    Once(String),
}

impl Rig {
    /// Adds `name/threads`. Each run shares a fresh `make()` between its threads. `call` gets an index, which counts
    /// its thread's calls from 0 or from a start of its own, and says whether the answer was the right one.
    pub fn add<S: Sync>(&mut self, name: &str, threads: u64, make: impl Fn() -> S, call: impl Call<S>) {
        match self {
            Self::Criterion(criterion) => {
                let mut group = criterion.benchmark_group(name);
                group.sampling_mode(SamplingMode::Flat).bench_function(threads.to_string(), |bencher| {
                    bencher.iter_custom(|calls| {
                        let tallies = race::<S, false>(make(), threads, calls, &call);
                        Duration::from_secs_f64(calls as f64 * seconds_per_call(&tallies))
                    });
                });
            }
            Self::Tail(id) if *id == format!("{name}/{threads}") => {
                let tallies = race::<S, true>(make(), threads, TAIL_CALLS, &call);
                let least = tallies.iter().map(|tally| tally.calls).min().expect("a thread ran");
                let share = 100.0 * least as f64 / total_calls(&tallies);
                let mut latencies: Vec<_> = tallies.into_iter().flat_map(|tally| tally.latencies).collect();
                latencies.sort_unstable();
                println!("{} p99.9 {share:.1} share", latencies[latencies.len() * 999 / 1000].as_nanos());
            }
            Self::Tail(_) | Self::Once(_) => {}
        }
    }

    /// [`add`](Self::add), for a state that is slow to make: there is one run, of at most `calls` for each thread.
    pub fn once<S: Sync>(&self, name: &str, threads: u64, calls: u64, make: impl Fn() -> S, call: impl Call<S>) {
        if matches!(self, Self::Once(id) if *id == format!("{name}/{threads}")) {
            // The process is about to end, and freeing millions of keys would only delay it.
            let state = ManuallyDrop::new(make());
            let tallies = race::<_, false>(state, threads, calls - calls % BATCH, &|state: &ManuallyDrop<S>, index| {
                call(state, index)
            });
            println!("{:.3} ns/op", 1e9 * seconds_per_call(&tallies));
        }
    }
}

/// One call under test.
pub trait Call<S>: Fn(&S, u64) -> bool + Sync {}
impl<S, F: Fn(&S, u64) -> bool + Sync> Call<S> for F {}

/// What one thread did.
struct Tally {
    calls: u64,
    elapsed: Duration,
    latencies: Vec<Duration>,
}

fn total_calls(tallies: &[Tally]) -> f64 {
    tallies.iter().map(|tally| tally.calls).sum::<u64>() as f64
}

fn seconds_per_call(tallies: &[Tally]) -> f64 {
    tallies.iter().map(|tally| tally.elapsed).max().expect("a thread ran").as_secs_f64() / total_calls(tallies)
}

/// Runs until any thread has made `goal` calls, so that no thread has the limiter to itself at the end.
/// `TIMED` times one call of each batch: timing them all would keep the threads apart.
fn race<S: Sync, const TIMED: bool>(state: S, threads: u64, goal: u64, call: &impl Call<S>) -> Vec<Tally> {
    let state = Alone(state);
    // Relaxed throughout: these only start and stop the threads, and joining them publishes the tallies.
    let (ready, stop) = (Alone(AtomicU64::new(0)), Alone(AtomicBool::new(false)));
    let cores = core_affinity::get_core_ids().expect("cannot list the cores");
    let work = |thread: usize| {
        // Left alone, the system may keep both threads on one core for all of a short run, and they never contend.
        assert!(threads == 1 || core_affinity::set_for_current(cores[thread % cores.len()]), "cannot pin a thread");
        let mut latencies = Vec::with_capacity(if TIMED { (goal / BATCH + 1) as usize } else { 0 });
        let (state, mut calls, mut right) = (hint::black_box(&state.0), 0, 0);
        // Threads with the same indices would visit the same keys in step.
        let first = (thread as u64) << 40;
        ready.0.fetch_add(1, Ordering::Relaxed);
        while ready.0.load(Ordering::Relaxed) < threads {
            hint::spin_loop();
        }
        let start = Instant::now();
        while calls < goal && !stop.0.load(Ordering::Relaxed) {
            for index in calls..calls + BATCH {
                let before = (TIMED && index == calls + BATCH - 1).then(Instant::now);
                right += u64::from(call(state, first + index));
                if let Some(before) = before {
                    latencies.push(before.elapsed());
                }
            }
            calls += BATCH;
        }
        stop.0.store(true, Ordering::Relaxed);
        let elapsed = start.elapsed();
        assert_eq!(right, calls, "some calls gave the wrong answer");
        Tally { calls, elapsed, latencies }
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads as usize).map(|thread| scope.spawn(move || work(thread))).collect();
        workers.into_iter().map(|worker| worker.join().expect("a benchmark thread failed")).collect()
    })
}
