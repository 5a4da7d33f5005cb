//! Waits that block a thread.

use super::limiter::Clocked;
use super::reread::decide_now;
use super::source::Clock;
use crate::limiter::Store;
use crate::types::{Decision, Error, FOREVER, Refusal};
use std::thread::sleep;
use std::time::Duration;

impl<C: Clock, S: Store> Clocked<C, S> {
    /// Blocks until `n` is granted. A bucket serves callers in the order of their calls; a window lets them race.
    ///
    /// It refuses, taking nothing, as soon as it knows that the wait would be over `max_wait_ns`, or if the queue is
    /// full. The clock must keep the pace of real time.
    pub fn wait(&self, n: u64, max_wait_ns: u64) -> Result<(), Refusal> {
        let reservation = match self.reserve(n, max_wait_ns) {
            Err(Refusal::Error(Error::Unsupported)) => {
                return self.retry_until(n, self.now_ns().saturating_add(max_wait_ns));
            }
            booked => booked?,
        };
        let mut left = reservation.delay_ns();
        while left > 0 {
            sleep(Duration::from_nanos(left));
            left = reservation.ready_at_ns().saturating_sub(self.now_ns());
        }
        Ok(())
    }

    fn retry_until(&self, n: u64, deadline: u64) -> Result<(), Refusal> {
        loop {
            let (limiter, mut now) = (self.limiter(), 0);
            match decide_now(&limiter.0, &self.clock, &mut now, |now| limiter.try_acquire(n, now)) {
                Err(Refusal::Limited(Decision { retry_after_ns: wait, .. }))
                    if wait != FOREVER && wait <= deadline.saturating_sub(now) =>
                {
                    sleep(Duration::from_nanos(wait));
                }
                result => return result.map(drop),
            }
        }
    }
}
