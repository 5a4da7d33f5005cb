//! The Rust and C benchmarks, under criterion's command line. Each is named `ROW/by=SUBJECT`.

mod baselines;
mod c;
mod pawl;
mod peers;
mod race;
mod rust;
mod suite;
mod work;

use criterion::Criterion;
use suite::Suite;
use work::{Kind, Work};

// The rates are prime, so that no subject gains from a round number.
const BUCKET: Work = Work::new(Kind::Bucket, 997);
const PACER: Work = Work::new(Kind::Pacer, 997);
const FIXED: Work = Work::new(Kind::Fixed, 37);
const SLIDING: Work = Work::new(Kind::Sliding, 37);
const PERMITS: Work = Work::new(Kind::Permits, 64);

fn main() {
    let mut suite = Suite { criterion: Criterion::default().configure_from_args(), language: "rust" };
    rust::rows(&mut suite);
    suite.language = "c";
    c::rows(&mut suite);
}
