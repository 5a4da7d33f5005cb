//! Memory that an operating system provides: the heap, and files that processes share.

mod heap;
mod mapping;
mod shared;

pub use mapping::Mapping;
