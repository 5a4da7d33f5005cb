//! Saving a limiter, and restoring it after a reboot.

mod abi;
mod bytes;
mod twin;
