//! Rollups: running totals of a table's rows, kept in the commit of those rows.
//!
//! A *group* is the rows that agree in a rollup's `by`. Its totals are kept in parts, by whether the
//! rows are final, so a fork redoes only the newest rows and pruning loses nothing. A rollup's table
//! has one row for each group, made from those parts.

pub(crate) mod define;
pub(crate) mod definition;
mod groups;
mod plan;
pub(crate) mod record;
pub(crate) mod totals;
pub(crate) mod upkeep;
