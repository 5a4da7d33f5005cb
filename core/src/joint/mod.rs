//! Joint claims: several limits at once, all or none.

mod claim;
mod take;

pub use claim::Claim;
pub use take::{ClaimRefused, MAX_CLAIMS, try_acquire_all};
