//! The three places in which one quota must mean the same.

use pawl_core::{Decision, Error, Limiter, Mapping, Quota, Refusal, Table, TableConfig, Word};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    Alone,
    Key,
    Rule,
}

pub const HOMES: [Home; 3] = [Home::Alone, Home::Key, Home::Rule];

/// A limiter, or the key "ada" of a table.
pub enum Budget {
    Alone(Limiter<Box<[Word]>>),
    Key(Table<Mapping>),
    Rule(Table<Mapping>),
}

/// Makes a call that every limiter has.
macro_rules! on {
    ($budget:ident.$($call:tt)*) => {
        match &$budget {
            $crate::homes::Budget::Alone(limiter) => limiter.$($call)*,
            $crate::homes::Budget::Key(table) | $crate::homes::Budget::Rule(table) => table.key("ada").$($call)*,
        }
    };
}
pub(crate) use on;

/// A table with room for `keys` and one rule, and no overflow.
pub fn table(quota: Quota, keys: u64, now: u64) -> Table<Mapping> {
    let config = TableConfig::new(quota, keys).with_rules(1).with_seed([1, 2]).with_overflow(0);
    Table::allocate(config, now).unwrap()
}

impl Budget {
    pub fn new(home: Home, quota: Quota, now: u64) -> Self {
        match home {
            Home::Alone => Self::Alone(Limiter::allocate(quota, now).unwrap()),
            Home::Key => Self::Key(table(quota, 1, now)),
            Home::Rule => {
                let table = table(quota, 0, now);
                table.set("ada", quota, now).unwrap();
                Self::Rule(table)
            }
        }
    }

    pub fn set_quota(&self, quota: Quota, now: u64) -> Result<(), Error> {
        match self {
            Self::Alone(limiter) => limiter.set_quota(quota, now),
            Self::Key(table) => table.set_quota(quota, now),
            Self::Rule(table) => table.add("ada", quota, now),
        }
    }

    pub fn remaining(&self, now: u64) -> u64 {
        on!(self.peek(0, now)).unwrap().remaining
    }
}

/// The wait of a call that was refused for now.
#[track_caller]
pub fn retry_after(answer: Result<Decision, Refusal>) -> u64 {
    let Err(Refusal::Limited(decision)) = answer else { panic!("{answer:?}") };
    decision.retry_after_ns
}
