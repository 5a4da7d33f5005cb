//! Runs calls on one thread or on two, which criterion leaves to its caller.

use crate::work::Work;
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// Calls between two looks at the stop flag. It is prime, so that timing one call of each batch follows no rhythm.
const BATCH: u64 = 61;
/// Threads with the same indices would visit the same keys in step.
const THREADS_APART: u64 = 1_000_000_007;

/// Makes some calls, given the index of the first and their number, and returns how many were admitted.
pub type Batch<'a> = Box<dyn Fn(u64, u64) -> u64 + Sync + 'a>;

/// Keeps a value off the cache lines of its neighbours.
#[repr(align(128))]
pub struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;
    fn deref(&self) -> &T {
        &self.0
    }
}

#[derive(Default)]
pub struct Lap {
    pub calls: u64,
    pub admitted: u64,
    pub elapsed: Duration,
    latencies: Vec<Duration>,
}

pub struct Race<'a> {
    work: Work,
    batch: Batch<'a>,
    /// The next call's index. It goes on from lap to lap, and so does the time.
    next: u64,
    calls: u64,
    slower_thread_calls: u64,
    latencies: Vec<Duration>,
}

impl<'a> Race<'a> {
    pub fn new(work: Work, batch: Batch<'a>) -> Self {
        Self { work, batch, next: work.keys.count(), calls: 0, slower_thread_calls: 0, latencies: Vec::new() }
    }

    /// Runs until either thread has made `goal` calls, so that neither has the limiter to itself at the end.
    pub fn lap(&mut self, goal: u64) -> Lap {
        let laps = if self.work.threads == 1 {
            vec![self.calls(self.next, goal, &AtomicBool::new(false))]
        } else {
            self.contend(goal)
        };
        self.next += goal;
        self.slower_thread_calls += laps.iter().map(|lap| lap.calls).min().unwrap_or(0);
        let mut total = Lap::default();
        for lap in laps {
            total.calls += lap.calls;
            total.admitted += lap.admitted;
            total.elapsed = total.elapsed.max(lap.elapsed);
            self.latencies.extend(lap.latencies);
        }
        self.calls += total.calls;
        total
    }

    /// Prints what was seen over all laps, each figure followed by its unit.
    pub fn print_other_figures(mut self) {
        if self.work.unit == Some("share") {
            println!("{:.1} share", 100.0 * self.slower_thread_calls as f64 / self.calls as f64);
        }
        self.latencies.sort_unstable();
        if let Some(tail) = self.latencies.get(self.latencies.len() * 999 / 1000) {
            println!("{} p99.9", tail.as_nanos());
        }
    }

    fn contend(&self, goal: u64) -> Vec<Lap> {
        // Relaxed throughout: these only start and stop the threads, and joining them publishes the laps.
        let (ready, stop) = (Padded(AtomicU64::new(0)), Padded(AtomicBool::new(false)));
        let cores = core_affinity::get_core_ids().expect("cannot list the cores");
        let run = |thread: u64| {
            // Left alone, the system may keep both threads on one core for all of a short lap.
            let core = cores.get(thread as usize).expect("two threads need two cores");
            assert!(core_affinity::set_for_current(*core), "cannot pin a thread");
            ready.fetch_add(1, Relaxed);
            while ready.load(Relaxed) < self.work.threads {
                hint::spin_loop();
            }
            self.calls(self.next + thread * THREADS_APART, goal, &stop)
        };
        thread::scope(|scope| {
            let threads: Vec<_> = (0..self.work.threads).map(|thread| scope.spawn(move || run(thread))).collect();
            threads.into_iter().map(|thread| thread.join().expect("a thread failed")).collect()
        })
    }

    fn calls(&self, first: u64, goal: u64, stop: &AtomicBool) -> Lap {
        let tail = self.work.unit == Some("p99.9");
        let (mut lap, start) = (Lap::default(), Instant::now());
        while lap.calls < goal && !stop.load(Relaxed) {
            let length = BATCH.min(goal - lap.calls);
            lap.admitted += (self.batch)(first + lap.calls, length - u64::from(tail));
            lap.calls += length;
            // Timing every call would keep the threads apart.
            if tail {
                let before = Instant::now();
                lap.admitted += (self.batch)(first + lap.calls - 1, 1);
                lap.latencies.push(before.elapsed());
            }
        }
        stop.store(true, Relaxed);
        Lap { elapsed: start.elapsed(), ..lap }
    }
}
