//! Tables that hold each account's latest state.

pub(crate) mod commit;
pub(crate) mod doubts;
pub(crate) mod freshness;
pub(crate) mod order;
pub(crate) mod rows;
pub(crate) mod versions;
