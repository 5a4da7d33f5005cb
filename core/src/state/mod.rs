//! The lock-free protocols that every kind of limiter shares.

mod cell;
mod change;
pub(crate) mod header;
mod id;
mod lock;
pub(crate) mod operations;
mod ring;
mod update;

pub(crate) use cell::{FIRST_SALT, QuotaCell, Quotas, StoredQuota, View, split_quotas};
pub(crate) use change::{Change, READINGS, with_new_readings};
pub(crate) use id::bucket_id;
pub(crate) use lock::Setter;
pub(crate) use ring::{Ring, ring_words};
pub(crate) use update::{Answer, Encoding, NO_SALT, Operation, Retry, Snapshot, salted, until_done};
