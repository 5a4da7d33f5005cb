//! The keys, and the order in which calls visit them. The C and Go benchmarks have the same.

use peers::Plan;

pub trait Keys: Copy + Sync + 'static {
    type Key;
    fn with<R>(&self, number: u64, call: impl FnOnce(&Self::Key) -> R) -> R;
}

/// The number of the key that call `index` visits.
#[inline(always)]
pub fn visit(index: u64, count: u64, in_turn: bool) -> u64 {
    if in_turn {
        return (index as u32).checked_rem(count as u32).unwrap_or(0).into();
    }
    let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) * count) >> 32
}

#[derive(Clone, Copy)]
pub struct Alone;

impl Keys for Alone {
    type Key = ();

    #[inline(always)]
    fn with<R>(&self, _: u64, call: impl FnOnce(&()) -> R) -> R {
        call(&())
    }
}

#[derive(Clone, Copy)]
pub struct Integers;

impl Keys for Integers {
    type Key = u64;

    #[inline(always)]
    fn with<R>(&self, number: u64, call: impl FnOnce(&u64) -> R) -> R {
        call(&number)
    }
}

/// Distinct IPv4 addresses of 7 to 15 bytes, padded in front to the plan's length.
#[derive(Clone, Copy)]
pub struct Texts(&'static [String]);

impl Texts {
    pub fn new(plan: &Plan) -> Self {
        let text = |number: u32| {
            let address = std::net::Ipv4Addr::from(number.wrapping_mul(0x9e37_79b1));
            format!("{address:/>width$}", address = address.to_string(), width = plan.key_len as usize)
        };
        Self((0..plan.keys as u32).map(text).collect::<Vec<_>>().leak())
    }
}

impl Keys for Texts {
    type Key = String;

    #[inline(always)]
    fn with<R>(&self, number: u64, call: impl FnOnce(&String) -> R) -> R {
        call(&self.0[number as usize])
    }
}
