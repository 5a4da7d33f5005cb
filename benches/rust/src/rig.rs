//! The threads and the timer that pawl and its peers all run under.

use criterion::{Criterion, SamplingMode};
use peers::Plan;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// Calls between two looks at the stop flag. It is prime, so that timing one call of each batch follows no rhythm.
const BATCH: u64 = 61;
/// Threads with the same indices would visit the same keys in step.
const THREADS_APART: u64 = 1_000_000_007;

/// Makes some calls, given the index of the first and their number, and returns how many gave the right answer.
pub type Batch = Box<dyn Fn(u64, u64) -> u64 + Sync>;

/// Keeps a value off the cache lines of its neighbours.
#[repr(align(128))]
pub struct Padded<T>(pub T);

pub struct Rig {
    batch: Batch,
    threads: u64,
    tail: bool,
    /// The next call's index. It goes on from run to run, and so does the time.
    next: u64,
}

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

impl Rig {
    pub fn new(plan: &Plan, batch: Batch) -> Self {
        Self { batch, threads: plan.threads, tail: plan.tail, next: plan.filled }
    }

    /// The figures of one run, each followed by its unit.
    pub fn run(&mut self, goal: u64) -> String {
        let tallies = self.race(goal);
        let least = tallies.iter().map(|tally| tally.calls).min().expect("a thread ran");
        let (time, share) = (1e9 * seconds_per_call(&tallies), 100.0 * least as f64 / total_calls(&tallies));
        let mut latencies: Vec<_> = tallies.into_iter().flat_map(|tally| tally.latencies).collect();
        latencies.sort_unstable();
        let tail = latencies.get(latencies.len() * 999 / 1000).map_or(0, Duration::as_nanos);
        format!("{time} ns {share} share {tail} p99.9")
    }

    /// criterion's median for a call, in nanoseconds, from about `goal` calls that take about `time`.
    pub fn criterion(&mut self, goal: u64, time: Duration) -> f64 {
        // An iteration is many calls, or criterion would size its samples by the time that threads take to start.
        let calls = goal.div_ceil(16);
        let criterion = Criterion::default().warm_up_time(time / 32).measurement_time(time / 2);
        let mut criterion = criterion.sample_size(10).nresamples(1001).save_baseline("last".into());
        criterion.benchmark_group("one").sampling_mode(SamplingMode::Flat).bench_function("call", |bencher| {
            bencher.iter_custom(|iterations| {
                let calls = iterations * calls;
                Duration::from_secs_f64(calls as f64 * seconds_per_call(&self.race(calls)))
            });
        });
        // Its files keep more digits than it prints.
        let results = std::env::var("CRITERION_HOME").expect("CRITERION_HOME is not set") + "/one";
        let estimates = std::fs::read(format!("{results}/call/new/estimates.json")).expect("criterion wrote nothing");
        std::fs::remove_dir_all(results).expect("cannot clear criterion's files");
        let estimates: serde_json::Value = serde_json::from_slice(&estimates).expect("criterion wrote no JSON");
        estimates["median"]["point_estimate"].as_f64().expect("criterion wrote no median") / calls as f64
    }

    /// Runs until any thread has made `goal` calls, so that no thread has the limiter to itself at the end.
    fn race(&mut self, goal: u64) -> Vec<Tally> {
        // Relaxed throughout: these only start and stop the threads, and joining them publishes the tallies.
        let (ready, stop) = (Padded(AtomicU64::new(0)), Padded(AtomicBool::new(false)));
        let Self { ref batch, threads, tail, next } = *self;
        let work = |thread: u64| {
            let mut latencies = Vec::with_capacity(if tail { (goal / BATCH + 1) as usize } else { 0 });
            let (first, mut calls, mut right) = (next + thread * THREADS_APART, 0, 0);
            ready.0.fetch_add(1, Ordering::Relaxed);
            while ready.0.load(Ordering::Relaxed) < threads {
                hint::spin_loop();
            }
            let start = Instant::now();
            while calls < goal && !stop.0.load(Ordering::Relaxed) {
                let length = BATCH.min(goal - calls);
                right += batch(first + calls, length - u64::from(tail));
                calls += length;
                // Timing every call would keep the threads apart.
                if tail {
                    let before = Instant::now();
                    right += batch(first + calls - 1, 1);
                    latencies.push(before.elapsed());
                }
            }
            stop.0.store(true, Ordering::Relaxed);
            let elapsed = start.elapsed();
            assert_eq!(right, calls, "some calls gave the wrong answer");
            Tally { calls, elapsed, latencies }
        };
        self.next += goal;
        if threads == 1 {
            return vec![work(0)];
        }
        let cores = core_affinity::get_core_ids().expect("cannot list the cores");
        // Left alone, the system may keep both threads on one core for all of a short run, and they never contend.
        let pinned = |thread: u64| {
            assert!(core_affinity::set_for_current(cores[thread as usize % cores.len()]), "cannot pin a thread");
            work(thread)
        };
        thread::scope(|scope| {
            let workers: Vec<_> = (0..threads).map(|thread| scope.spawn(move || pinned(thread))).collect();
            workers.into_iter().map(|worker| worker.join().expect("a benchmark thread failed")).collect()
        })
    }
}
