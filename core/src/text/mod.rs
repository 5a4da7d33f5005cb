//! Quotas as text.

mod amount;
mod format;
mod grammar;
mod parse;
mod period;
mod reader;
mod typography;
mod writer;

pub use parse::{MAX_TEXT_LEN, ParseError};
pub(crate) use writer::Writer;
