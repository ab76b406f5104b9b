//! Exact commits into a place that has no transactions.
//!
//! A [`Storage`] can do three things: keep rows out of sight, bring them into their tables, and write
//! a numbered *manifest* unless that number is taken. [`BulkSink`] makes a commit of those:
//!
//! 1. **Stage** the new rows, where no query sees them.
//! 2. **Write the next manifest,** with the new coverage and a plan of what is left to do. This is the
//!    commit. It is refused if another writer has taken over the slots.
//! 3. **Publish** by that plan: remove the rows that are replaced, and then bring in the staged ones.
//! 4. Write a manifest without the plan.
//!
//! Whoever opens the sink next finishes any plan that is left, and discards what was staged for no
//! plan. So a killed or frozen writer never leaves a row twice.

mod catalog;
mod draft;
mod error;
mod ledger;
mod manifest;
mod sink;
mod status;
mod storage;
mod work;
mod writer;

pub use self::{
    catalog::{StoredAmount, StoredColumn, StoredTable},
    draft::{Draft, NewRows, OldRows},
    error::{BulkError, Failure},
    sink::BulkSink,
    status::{RowKind, RowKindCount},
    storage::{Merged, Plan, Storage},
};
