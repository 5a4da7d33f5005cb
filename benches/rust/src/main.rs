//! pawl beside its Rust peers. `pawl-bench --bench [REGEX]` runs criterion, and `pawl-bench --tail ID` prints the
//! latency and fairness of one benchmark. Keys and windows are slow to set up, so `pawl-bench --once ID` runs those.

mod bucket;
mod keys;
mod permits;
mod rig;
mod windows;

use criterion::Criterion;
use rig::Rig;
use std::time::Duration;

fn main() {
    let mut rig = match &std::env::args().collect::<Vec<_>>()[1..] {
        [flag, id] if flag == "--tail" => Rig::Tail(id.clone()),
        [flag, id] if flag == "--once" => Rig::Once(id.clone()),
        _ => Rig::Criterion(Box::new(
            Criterion::default()
                .warm_up_time(Duration::from_millis(25))
                .measurement_time(Duration::from_millis(120))
                .sample_size(10)
                .nresamples(2000)
                .configure_from_args(),
        )),
    };
    bucket::register(&mut rig);
    permits::register(&mut rig);
    keys::register(&rig);
    windows::register(&rig);
}
