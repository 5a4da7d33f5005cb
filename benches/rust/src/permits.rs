//! Taking one permit and giving it back, or being refused one, as `permits/SUBJECT/admit|refuse/THREADS`.

use crate::rig::Rig;
use pawl_core::Permits;
use std::hint::black_box;
use tokio::sync::Semaphore;

const LIMIT: u32 = 64;

pub fn register(rig: &mut Rig) {
    for (answer, admits) in [("admit", true), ("refuse", false)] {
        let held = if admits { 0 } else { LIMIT };
        let pawl = || {
            let permits = Permits::new(LIMIT);
            permits.try_acquire(held).expect("new permits are free").forget();
            permits
        };
        let tokio = || {
            let semaphore = Semaphore::new(LIMIT as usize);
            semaphore.try_acquire_many(held).expect("new permits are free").forget();
            semaphore
        };
        for threads in [1, 2] {
            rig.add(&format!("permits/pawl/{answer}"), threads, pawl, |permits: &Permits, _| {
                black_box(permits).try_acquire(1).is_ok() == admits
            });
            rig.add(&format!("permits/tokio/{answer}"), threads, tokio, |semaphore: &Semaphore, _| {
                black_box(semaphore).try_acquire().is_ok() == admits
            });
        }
    }
}
