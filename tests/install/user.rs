//! A user's program over pawl-core.

use pawl_core::{HOUR, Limiter, Quota};

static API: Limiter = Limiter::new(Quota::token_bucket(1, HOUR).with_burst(3));

fn main() {
    println!("{} admitted", (0..10).filter(|_| API.allow(1, 0)).count());
}
