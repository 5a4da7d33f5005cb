//! One limit across machines, with the count kept in Redis or Valkey.
//!
//! The server's script knows no algorithm. This module works out the numbers to send it and reads its reply; it keeps
//! no state and does no I/O. Times are the server's, in Unix nanoseconds.

mod name;
mod quota;
mod wire;

pub use {quota::*, wire::*};
