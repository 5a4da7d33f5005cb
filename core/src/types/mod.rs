//! The plain values that users give and get.

mod decision;
mod error;
mod quota;

pub use decision::{Balance, Decision, FOREVER, Refusal};
pub(crate) use error::const_try;
pub use error::{Error, status_text};
pub(crate) use quota::MAX_LIMIT;
pub use quota::{Algorithm, HOUR, MILLISECOND, MINUTE, Quota, SECOND};
