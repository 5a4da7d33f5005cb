//! Runs a target's cases on a thread of their own, and reports the one that fails, crashes or hangs.

use fastrand::Rng;
use std::cell::Cell;
use std::fmt::{Arguments, Write};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, Once};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

const POLL: Duration = Duration::from_millis(20);
/// Ten seconds, for a call that takes microseconds. Counting polls leaves out a pause of the whole process.
const PATIENCE: u32 = 500;

/// What the watchdog sees of a target. Relaxed throughout: no number here publishes anything else.
#[derive(Default)]
struct Progress {
    seed: AtomicU64,
    cases: AtomicU64,
    steps: AtomicU64,
    signal: AtomicI32,
    trace: Mutex<String>,
}

thread_local!(static PROGRESS: Cell<Option<&'static Progress>> = const { Cell::new(None) });

/// Adds a line to what a failure prints.
pub fn note(line: Arguments<'_>) {
    let progress = PROGRESS.get().expect("a case runs under `watch`");
    progress.steps.fetch_add(1, Relaxed);
    writeln!(progress.trace.lock().unwrap(), "{line}").unwrap();
}

/// Leaves a crashed case for the watchdog to report. A panic in an `extern "C"` function ends here too.
extern "C" fn on_crash(signal: i32) {
    if let Some(progress) = PROGRESS.get() {
        progress.signal.store(signal, Relaxed);
        loop {
            // SAFETY: a signal handler may call it.
            unsafe { libc::pause() };
        }
    }
    // SAFETY: as above. The signal then comes again, and ends the process.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

fn catch_crashes() {
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
        // SAFETY: the handler takes no lock and allocates nothing.
        unsafe { libc::signal(signal, on_crash as *const () as libc::sighandler_t) };
    }
    // The test harness's own hook locks the output for good when a panic cannot unwind.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| match PROGRESS.get() {
        Some(_) => note(format_args!("{info}")),
        None => usual(info),
    }));
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn seeds(cases: u64) -> Box<dyn Iterator<Item = u64> + Send> {
    match (setting("PAWL_FUZZ_SEED"), setting("PAWL_FUZZ_SECONDS")) {
        (Some(seed), _) => Box::new(seed..=seed),
        (None, Some(seconds)) => {
            let (first, start) = (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64, Instant::now());
            Box::new((first..).take_while(move |_| start.elapsed().as_secs() < seconds))
        }
        (None, None) => Box::new(0..cases),
    }
}

/// Runs `case` on the first `cases` seeds, unless the environment names others.
pub fn fuzz(cases: u64, case: fn(&mut Rng)) {
    watch(seeds(cases), case);
}

/// Runs `case` on each of `seeds`.
pub fn watch(seeds: impl Iterator<Item = u64> + Send + 'static, case: fn(&mut Rng)) {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(catch_crashes);
    let progress: &Progress = Box::leak(Box::default());
    let worker = thread::spawn(move || {
        PROGRESS.set(Some(progress));
        for seed in seeds {
            progress.seed.store(seed, Relaxed);
            progress.trace.lock().unwrap().clear();
            case(&mut Rng::with_seed(seed));
            progress.cases.fetch_add(1, Relaxed);
        }
    });
    let (mut steps, mut stalled) = (0, 0);
    let failure = loop {
        thread::sleep(POLL);
        let before = std::mem::replace(&mut steps, progress.steps.load(Relaxed));
        stalled = if steps == before { stalled + 1 } else { 0 };
        match progress.signal.load(Relaxed) {
            0 if worker.is_finished() => match worker.join() {
                Ok(()) => return println!("{} cases", progress.cases.load(Relaxed)),
                Err(_) => break "panicked".into(),
            },
            0 if stalled > PATIENCE => break "hangs".into(),
            0 => {}
            signal => break format!("crashed with signal {signal}"),
        }
    };
    panic!("\n{}PAWL_FUZZ_SEED={} {failure}", progress.trace.lock().unwrap(), progress.seed.load(Relaxed));
}
