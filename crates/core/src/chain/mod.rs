//! Whole blocks, and keeping to one chain of them.

pub mod block;
pub mod checkpoint;
pub mod follow;
pub mod ingestion;
pub(crate) mod linker;
