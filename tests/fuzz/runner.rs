//! Runs each case on a thread of its own, so that a crash or a hang is a failure that proptest can shrink.

use crate::random::check;
use proptest::strategy::Strategy;
use std::cell::OnceCell;
use std::fmt::{Arguments, Write};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError::Disconnected};
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

const POLL: Duration = Duration::from_millis(2);
/// Ten seconds, for a case that takes milliseconds. Counting polls leaves out a pause of the whole process.
const PATIENCE: u32 = 5000;

/// What the watchdog sees of a case.
#[derive(Default)]
struct Progress {
    /// Relaxed: it publishes nothing else.
    signal: AtomicI32,
    trace: Mutex<String>,
}

thread_local!(static PROGRESS: OnceCell<Arc<Progress>> = const { OnceCell::new() });

fn progress() -> Option<Arc<Progress>> {
    PROGRESS.with(|progress| progress.get().cloned())
}

/// Adds a line to what a failure prints.
pub fn note(line: Arguments<'_>) {
    let progress = progress().expect("a case runs under `watch`");
    let mut trace = progress.trace.lock().unwrap();
    // A case that hangs may go on making calls.
    if trace.len() < 1 << 22 {
        writeln!(trace, "{line}").unwrap();
    }
}

/// Leaves a crashed case for the watchdog to report. A panic in an `extern "C"` function ends here too.
extern "C" fn on_crash(signal: i32) {
    if let Some(progress) = progress() {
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
        // SAFETY: on a case's thread the handler takes no lock and allocates nothing.
        unsafe { libc::signal(signal, on_crash as *const () as libc::sighandler_t) };
    }
    // The test harness's own hook locks the output for good when a panic cannot unwind.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |info| match progress() {
        Some(_) => note(format_args!("{info}")),
        None => usual(info),
    }));
}

/// Checks a property, with each of its cases under the watchdog.
pub fn fuzz<S: Strategy<Value: Send + 'static>>(cases: u32, inputs: S, case: fn(S::Value)) {
    check(cases, inputs, |input| watch(move || case(input)));
}

/// Runs `case`. If that panics, crashes or hangs, this panics with the calls that it made.
pub fn watch(case: impl FnOnce() + Send + 'static) {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(catch_crashes);
    let (progress, (running, end)) = (Arc::new(Progress::default()), mpsc::channel::<()>());
    let shared = progress.clone();
    let worker = std::thread::spawn(move || {
        let _running = running;
        PROGRESS.with(|progress| _ = progress.set(shared));
        case();
    });
    let ended =
        (0..PATIENCE).any(|_| end.recv_timeout(POLL) == Err(Disconnected) || progress.signal.load(Relaxed) != 0);
    let failure = match progress.signal.load(Relaxed) {
        0 if !ended => "hangs".into(),
        0 if worker.join().is_ok() => return,
        0 => "panicked".into(),
        signal => format!("crashed with signal {signal}"),
    };
    panic!("\n{}the case {failure}", progress.trace.lock().unwrap());
}
