//! Workloads: the quota, the keys and the times under which every call has the same right answer.
//! `benches/go/work_test.go` has the same ones.

use pawl_core::{Algorithm, HOUR, Quota, SECOND};
use std::fmt;
use std::net::Ipv4Addr;

/// A burst or a queue that outlasts any run.
const ENDLESS: u64 = i32::MAX as u64;
/// Up to this many keys stay in the cache, and the branch predictor could learn a fixed cycle of them.
const FEW_KEYS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bucket,
    Pacer,
    Fixed,
    Sliding,
    Counter,
    Permits,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    None,
    Texts(u64),
    /// Texts of 200 bytes.
    Long(u64),
    /// Texts that each have a quota of their own.
    Rules(u64),
    Integers(u64),
    /// Integers that were never seen before, in a table for this many.
    New(u64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// There is always room.
    Open,
    /// One token is left and time stands still, so a call passes only if the last one gave its token back.
    LastToken,
    Spent,
}

#[derive(Clone, Copy)]
pub struct Work {
    pub kind: Kind,
    pub limit: u64,
    pub keys: Keys,
    pub level: Level,
    pub threads: u64,
    /// The subject reads its own clock, and ignores the time that it is given.
    pub clock: bool,
    /// What to report in place of the time: `p99.9`, `share` or `bytes`.
    pub unit: Option<&'static str>,
}

impl Work {
    pub const fn new(kind: Kind, limit: u64) -> Self {
        Self { kind, limit, keys: Keys::None, level: Level::Open, threads: 1, clock: false, unit: None }
    }
    pub fn keys(self, keys: Keys) -> Self {
        Self { keys, ..self }
    }
    pub fn refusing(self) -> Self {
        Self { level: Level::Spent, ..self }
    }
    pub fn last_token(self) -> Self {
        Self { level: Level::LastToken, ..self }
    }
    pub fn two_threads(self) -> Self {
        Self { threads: 2, ..self }
    }
    pub fn clock(self) -> Self {
        Self { clock: true, ..self }
    }
    pub fn unit(self, unit: &'static str) -> Self {
        Self { unit: Some(unit), ..self }
    }

    pub fn period(&self) -> u64 {
        match self.kind {
            // Nothing refills while the program runs.
            _ if self.clock && self.level == Level::Spent => 1000 * HOUR,
            Kind::Bucket | Kind::Pacer => SECOND,
            // No caller that reads a clock is fast enough to fill this window.
            _ if self.clock => 2 * self.limit,
            _ => 997 * self.limit,
        }
    }

    /// The most that is admitted at once.
    pub fn burst(&self) -> u64 {
        match (self.kind, self.level) {
            (Kind::Pacer, _) | (Kind::Bucket, Level::Spent) => 1,
            (Kind::Bucket, Level::Open) if self.step() == 0 => ENDLESS,
            _ => self.limit,
        }
    }

    /// The time from one call to the next.
    pub fn step(&self) -> u64 {
        match self.kind {
            // Threads that each advanced the time would drift apart.
            _ if self.level != Level::Open || self.threads > 1 || self.clock => 0,
            Kind::Bucket => 2 * (SECOND / self.limit + 1),
            // The window stays as full as it can be.
            Kind::Fixed | Kind::Sliding => self.period() / self.limit,
            Kind::Counter => self.period() / self.limit * 9 / 8,
            Kind::Pacer | Kind::Permits => 0,
        }
    }

    /// The tokens that each key takes before the timing starts.
    pub fn used(&self) -> u64 {
        match self.level {
            Level::Open => u64::from(self.kind != Kind::Permits),
            Level::LastToken => self.burst() - 1,
            Level::Spent => self.burst(),
        }
    }

    pub fn quota(&self) -> Quota {
        let (limit, period) = (self.limit, self.period());
        match self.kind {
            Kind::Bucket => Quota::token_bucket(limit, period).with_burst(self.burst()),
            Kind::Pacer => Quota::token_bucket(limit, period).with_burst(1).with_queue(ENDLESS),
            Kind::Fixed => Quota::fixed_window(limit, period),
            Kind::Sliding => Quota::sliding_window(limit, period),
            // By its number, so that this compiles against a revision that lacks it.
            Kind::Counter => {
                Quota { algorithm: Algorithm::from_number(4).unwrap(), ..Quota::token_bucket(limit, period) }
            }
            Kind::Permits => Quota::permits(limit),
        }
    }
}

/// The end of a row's name.
impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", format!("{:?}", self.kind).to_lowercase(), self.limit)?;
        match self.keys {
            Keys::None => {}
            Keys::Texts(count) => write!(f, "/{count}-keys")?,
            Keys::Long(count) => write!(f, "/{count}-long-keys")?,
            Keys::Rules(count) => write!(f, "/{count}-rules")?,
            Keys::Integers(count) => write!(f, "/{count}-integers")?,
            Keys::New(count) => write!(f, "/{count}-new-keys")?,
        }
        let notes =
            [(self.level == Level::Spent, "/refusing"), (self.threads > 1, "/2-threads"), (self.clock, "/clock")];
        notes.iter().filter(|(applies, _)| *applies).try_for_each(|(_, note)| f.write_str(note))?;
        self.unit.map_or(Ok(()), |unit| write!(f, ":{unit}"))
    }
}

impl Keys {
    pub fn count(self) -> u64 {
        match self {
            Self::None => 1,
            Self::Texts(n) | Self::Long(n) | Self::Rules(n) | Self::Integers(n) | Self::New(n) => n,
        }
    }

    /// Distinct IPv4 addresses of 7 to 15 bytes, padded in front if they are to be long.
    pub fn texts(self) -> Vec<String> {
        let width = match self {
            Self::Texts(_) | Self::Rules(_) => 0,
            Self::Long(_) => 200,
            _ => return Vec::new(),
        };
        let address = |number: u32| Ipv4Addr::from(number.wrapping_mul(0x9e37_79b1)).to_string();
        (0..self.count() as u32).map(|number| format!("{:/>width$}", address(number))).collect()
    }

    /// The number of the key that call `index` visits.
    #[inline(always)]
    pub fn visit(self, index: u64) -> u64 {
        match self {
            Self::New(_) => index,
            // Many texts are read in turn, so that fetching the key is no cache miss. Their hashes scatter them.
            Self::Texts(count) if count > FEW_KEYS => (index as u32).checked_rem(count as u32).unwrap_or(0).into(),
            _ => {
                let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                (((mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) * self.count()) >> 32
            }
        }
    }
}

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub index: u64,
    pub now: u64,
    pub key: u64,
    pub texts: &'a [String],
}

impl<'a> Call<'a> {
    #[inline(always)]
    pub fn text(self) -> &'a String {
        &self.texts[self.key as usize]
    }
}
