//! Reading: pages of rows, and the status.

pub(crate) mod changes;
pub(crate) mod condition;
pub(crate) mod export;
pub(crate) mod read_ranges;
pub(crate) mod read_status;
pub(crate) mod reader;
pub(crate) mod select;
pub(crate) mod summary;
