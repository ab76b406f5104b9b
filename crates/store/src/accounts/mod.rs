//! Tables that hold each account's latest state.

pub(crate) mod commit;
mod doubts;
pub(crate) mod freshness;
pub(crate) mod order;
mod pipes;
pub(crate) mod rows;
mod writer;

pub use self::{doubts::Doubts, writer::AccountWriter};
