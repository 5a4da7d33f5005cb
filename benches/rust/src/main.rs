//! pawl beside its Rust peers. `pawl-bench --bench [REGEX]` runs criterion, and `pawl-bench --tail ID` prints the
//! latency and fairness of one benchmark.

mod bucket;
mod permits;
mod rig;

use criterion::Criterion;
use rig::Rig;
use std::time::Duration;

fn main() {
    let mut rig = match &std::env::args().collect::<Vec<_>>()[1..] {
        [flag, id] if flag == "--tail" => Rig::Tail(id.clone()),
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
}
