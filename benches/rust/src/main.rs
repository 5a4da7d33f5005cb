//! Sets up the benchmark that the environment describes, and times a run for each line of its input.
//! A line is `CALLS`, or `CALLS criterion NANOSECONDS`. `scripts/bench` drives it.

mod keys;
mod ops;
mod pawl;
mod rig;

use keys::{Alone, Integers, Keys, Texts};
use ops::Prepare;
use pawl_core::{Mapping, Permits, Table};
use peers::{Plan, Visit};
use rig::{Batch, Rig};
use std::time::Duration;

fn main() {
    let plan = Plan::from_environment();
    let batch = match plan.key_type {
        "alone" => alone(plan),
        "int" => keyed(plan, Integers),
        _ => keyed(plan, Texts::new(&plan)),
    };
    let mut rig = Rig::new(&plan, batch);
    for line in std::io::stdin().lines() {
        let line = line.expect("cannot read the input");
        let number = |text: &str| text.parse().expect("that is not a number");
        match line.split(' ').collect::<Vec<_>>()[..] {
            [calls, "criterion", time] => {
                println!("= {} ns", rig.criterion(number(calls), Duration::from_nanos(number(time))));
            }
            _ => println!("= {}", rig.run(number(&line))),
        }
    }
}

fn alone(plan: Plan) -> Batch {
    let prepare = Prepare { plan, keys: Alone };
    match (plan.subject, plan.algorithm) {
        ("pawl", "bare") => prepare.visit::<pawl::Bare>(),
        ("pawl", "permits") => prepare.visit::<pawl::Pawl<Permits>>(),
        ("pawl", "sliding") => prepare.visit::<pawl::Boxed>(),
        ("pawl", _) => prepare.visit::<pawl::Inline>(),
        _ => peers::alone(&plan, prepare),
    }
}

fn keyed<K: Keys<Key: peers::Key + pawl::Bytes>>(plan: Plan, keys: K) -> Batch {
    let prepare = Prepare { plan, keys };
    if plan.subject == "pawl" { prepare.visit::<pawl::Pawl<Table<Mapping>>>() } else { peers::keyed(&plan, prepare) }
}
