//! Runs each model twice, and reports what loom explored.
//!
//! Loom remembers only the last access to each atomic, so a thread's own load hides another thread's from the swap
//! that follows, and real schedules are pruned. The *unpruned* pass puts a write to one shared dummy before every
//! step, which makes all steps conflict. Together with fences that dummy also orders memory, and can hide a missing
//! fence, so the *plain* pass runs without it. `PAWL_LOOM_PASS` names one pass to run alone.

use crate::Quota;
use core::cell::{Cell, RefCell};
use loom::sync::atomic::{AtomicU64, Ordering};
use loom::thread::{self, JoinHandle, ThreadId};
use std::boxed::Box;
use std::rc::Rc;
use std::string::String;
use std::sync::Arc;
use std::{format, println};

/// The most preemptions in one schedule, for each pass. `None` is no bound.
#[derive(Clone, Copy)]
pub(super) struct Preemptions {
    pub(super) plain: Option<usize>,
    pub(super) unpruned: usize,
}

/// For a few short calls.
pub(super) const DEEP: Preemptions = Preemptions { plain: None, unpruned: 4 };
/// For three threads, or a change of quota.
pub(super) const MEDIUM: Preemptions = Preemptions { plain: Some(4), unpruned: 3 };
/// For models in which every word of a quota can be read torn.
pub(super) const SHALLOW: Preemptions = Preemptions { plain: Some(2), unpruned: 1 };

/// For calls of many steps.
pub(super) const LONG: Preemptions = Preemptions { plain: Some(2), unpruned: 2 };
/// For a model whose only interleaving is [`stop_at`].
pub(super) const ONE_THREAD: Preemptions = Preemptions { plain: Some(0), unpruned: 0 };

struct Stop {
    thread: ThreadId,
    steps_left: usize,
    aftermath: Box<dyn FnOnce()>,
}

// Loom runs all of a model's threads on the test's own thread, so they share these.
std::thread_local! {
    static SCHEDULES: Cell<u64> = const { Cell::new(0) };
    static DUMMY: RefCell<Option<Rc<AtomicU64>>> = const { RefCell::new(None) };
    static STOP: RefCell<Option<Stop>> = const { RefCell::new(None) };
    static INTERRUPT: RefCell<Option<Rc<dyn Fn()>>> = const { RefCell::new(None) };
}

/// Called before every load, store and swap of a `Word`.
pub(crate) fn before_step() {
    if std::thread::panicking() {
        return;
    }
    if let Some(interrupt) = INTERRUPT.with_borrow(Clone::clone) {
        interrupt();
    }
    let due = STOP.with_borrow_mut(|stop| {
        stop.take_if(|stop| {
            stop.steps_left -= usize::from(stop.thread == thread::current().id());
            stop.steps_left == 0
        })
    });
    if let Some(stop) = due {
        (stop.aftermath)();
    }
    if let Some(dummy) = DUMMY.with_borrow(Clone::clone) {
        // Relaxed: it is there to conflict, and should order as little as it can.
        dummy.fetch_add(1, Ordering::Relaxed);
    }
}

/// Checks `model` under both passes. Put the thread that writes first: loom prunes most after one that only loads.
pub(super) fn check(bounds: Preemptions, model: fn()) {
    report(bounds, |bound, unpruned| explore(bound, unpruned, model));
}

/// [`check`]s `model` with each of `quotas`.
pub(super) fn check_each<const N: usize>(bounds: Preemptions, quotas: [Quota; N], model: fn(Quota)) {
    report(bounds, |bound, unpruned| {
        let schedules = quotas.map(|quota| explore(bound, unpruned, move || model(quota)));
        assert!(!schedules.contains(&1), "a quota ran only one schedule, so it checked no race");
        schedules.iter().sum()
    });
}

/// Checks `model(step)` for step 1, 2 and so on, for as long as it says that [`stop_at`] reached that step.
pub(super) fn check_every_step(bounds: Preemptions, model: fn(usize) -> bool) {
    std::thread_local!(static REACHED: Cell<bool> = const { Cell::new(false) });
    report(bounds, |bound, unpruned| {
        let mut schedules = 0;
        for step in 1.. {
            schedules += explore(bound, unpruned, move || REACHED.set(model(step) | REACHED.get()));
            if !REACHED.take() {
                assert!(step > 1, "the model never stopped a thread");
                break;
            }
        }
        schedules
    });
}

/// Checks `model` for every two steps, for as long as it says that [`stop_twice`] reached them. It has one thread, so
/// one pass is enough.
pub(super) fn check_every_two_steps(model: fn([usize; 2]) -> usize) {
    std::thread_local!(static REACHED: Cell<usize> = const { Cell::new(0) });
    let (mut schedules, mut steps) = (0, [1, 1]);
    loop {
        schedules += explore(Some(0), false, move || REACHED.set(model(steps)));
        steps = match REACHED.take() {
            0 => break,
            1 => [steps[0] + 1, 1],
            _ => [steps[0], steps[1] + 1],
        };
    }
    assert!(schedules > 1, "the model never stopped a thread");
    println!("{:<64} {schedules} pairs of steps", model_name());
}

/// Holds `victim` before its atomic step number `step` while `aftermath` runs, and says whether it got that far.
///
/// To `aftermath` the victim is dead. Loom needs every thread to end, so it runs on later, as if it had stalled.
pub(super) fn stop_at(step: usize, victim: impl FnOnce(), aftermath: impl FnOnce() + 'static) -> bool {
    set_stop(step, aftermath);
    victim();
    run_unreached_stop().is_none()
}

/// [`stop_at`] for `first`, and so many steps later for `second`. It returns how many of the two were reached.
pub(super) fn stop_twice(
    [step, later]: [usize; 2],
    victim: impl FnOnce(),
    first: impl FnOnce() + 'static,
    second: impl FnOnce() + 'static,
) -> usize {
    set_stop(step, move || {
        first();
        set_stop(later, second);
    });
    victim();
    2 - core::iter::from_fn(run_unreached_stop).count()
}

fn set_stop(step: usize, aftermath: impl FnOnce() + 'static) {
    STOP.set(Some(Stop { thread: thread::current().id(), steps_left: step, aftermath: Box::new(aftermath) }));
}

fn run_unreached_stop() -> Option<()> {
    STOP.take().map(|unreached| (unreached.aftermath)())
}

/// Runs `work` with `interrupt` called before each of its atomic steps, and before each of the interrupt's own.
pub(super) fn interrupted(interrupt: impl Fn() + 'static, work: impl FnOnce()) {
    INTERRUPT.set(Some(Rc::new(interrupt)));
    work();
    INTERRUPT.set(None);
}

/// Runs `work` once, on one thread with a deep stack. Loom's atomics exist only inside a model.
pub(super) fn alone(work: impl Fn() + Copy + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(0), 1_000_000);
    builder.check(move || thread::Builder::new().stack_size(1 << 18).spawn(work).unwrap().join().unwrap());
}

/// Runs `work` on a thread of its own.
pub(super) fn spawn<S: 'static, T: 'static>(shared: &Arc<S>, work: impl FnOnce(&S) -> T + 'static) -> JoinHandle<T> {
    let shared = Arc::clone(shared);
    thread::spawn(move || work(&shared))
}

/// Runs `first` and `second` at once, and returns both results.
pub(super) fn race<S: 'static, A, B: 'static>(
    shared: &Arc<S>,
    first: impl FnOnce(&S) -> A,
    second: impl FnOnce(&S) -> B + 'static,
) -> (A, B) {
    let other = spawn(shared, second);
    (first(shared), other.join().unwrap())
}

fn model_name() -> String {
    std::thread::current().name().unwrap().trim_start_matches("models::").into()
}

fn report(bounds: Preemptions, pass: impl Fn(Option<usize>, bool) -> u64) {
    let name = model_name();
    let passes = [("plain", bounds.plain, false), ("unpruned", Some(bounds.unpruned), true)];
    let only = std::env::var("PAWL_LOOM_PASS").ok();
    assert!(matches!(only.as_deref(), None | Some("plain" | "unpruned")), "PAWL_LOOM_PASS names no pass");
    let [plain, unpruned] = passes.map(|(label, bound, unpruned)| {
        if only.as_ref().is_some_and(|only| only != label) {
            return format!("{label}: not run");
        }
        let schedules = pass(bound, unpruned);
        assert!(schedules > 1, "{name} ran only one {label} schedule, so it checked no race");
        let bound = bound.map_or("none".into(), |bound| format!("{bound}"));
        format!("{label}: {schedules:>6} schedules, preemption bound {bound:<4}")
    });
    println!("{name:<64} {plain}  {}", unpruned.trim_end());
}

fn explore(bound: Option<usize>, unpruned: bool, model: impl Fn() + Send + Sync + 'static) -> u64 {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = bound;
    builder.max_branches = 10_000;
    // The environment must not cut a search short of the bound that is reported.
    (builder.max_duration, builder.max_permutations) = (None, None);
    builder.check(move || {
        SCHEDULES.set(SCHEDULES.get() + 1);
        DUMMY.set(unpruned.then(|| Rc::new(AtomicU64::new(0))));
        model();
    });
    DUMMY.set(None);
    SCHEDULES.take()
}
