//! Joint claims: several limits at once, all or none.

mod claim;
mod take;

pub use {claim::*, take::*};
