//! Counts of rows, kept so that `status` need not read every row.
//!
//! A *chunk* is a range of one table's slots, with the counts of its rows. A writer deletes the chunks
//! whose rows it changes, and makes new ones as rows gather. A reader adds up the chunks, and counts
//! the rows of the slots between them. So a missing chunk costs only time.

pub(crate) mod chunk;
pub(crate) mod over_time;
pub(crate) mod upkeep;
