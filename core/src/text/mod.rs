//! Quotas as text.

mod parse;
mod reader;

pub use parse::{MAX_TEXT_LEN, ParseError};
