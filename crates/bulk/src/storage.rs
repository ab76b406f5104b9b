//! What a place must do to be a bulk sink.

use std::{collections::BTreeSet, fmt};

use async_trait::async_trait;
use carbon_table::{SinkPolicy, Slots};

use crate::{Draft, Failure, RowKindCount, StoredTable};

/// What [`Storage::publish`] is to do, in the storage's own terms.
pub type Plan = serde_json::Value;

/// Small pieces of a table, staged as one.
#[derive(Debug)]
pub struct Merged {
    /// The slots that they span.
    pub slots: Slots,
    /// Puts it in their place.
    pub plan: Plan,
}

/// A place for tables. Each method must be safe to repeat. It displays as its address, with no key.
#[async_trait]
pub trait Storage: fmt::Display + Send + Sync + 'static {
    /// How it wants its batches.
    fn policy(&self) -> SinkPolicy;

    /// The manifest of the highest version, if there is any.
    async fn read_manifest(&self) -> Result<Option<Vec<u8>>, Failure>;

    /// Writes the manifest of `version`, or does nothing if there is one. Older ones may go.
    async fn write_manifest(&self, version: u64, json: &[u8]) -> Result<(), Failure>;

    /// Makes those of `tables` and their columns that are missing.
    async fn make_tables(&self, tables: &[StoredTable]) -> Result<(), Failure>;

    /// The names of those of `tables` that have a row.
    async fn filled(&self, tables: &[StoredTable]) -> Result<BTreeSet<String>, Failure>;

    /// Readies `draft` under its id, and changes nothing that a query sees. `None` if there is nothing
    /// to add or remove.
    async fn stage(&self, draft: &Draft) -> Result<Option<Plan>, Failure>;

    /// As `stage`, for some of a dataset's small pieces of `table`, if it keeps such and they are
    /// worth merging.
    async fn stage_merge(
        &self,
        _id: &str,
        _table: &StoredTable,
        _dataset: &str,
    ) -> Result<Option<Merged>, Failure> {
        Ok(None)
    }

    /// Carries out `plan`, or the rest of it. Others may be doing so too, even long after it is done.
    async fn publish(&self, id: &str, plan: &Plan) -> Result<(), Failure>;

    /// The ids under which anything is staged.
    async fn staged(&self) -> Result<BTreeSet<String>, Failure>;

    /// Removes what is staged under `id`.
    async fn discard(&self, id: &str) -> Result<(), Failure>;

    /// The rows of `table`, by the values of its [`kind_columns`](StoredTable::kind_columns).
    async fn count(&self, table: &StoredTable) -> Result<Vec<RowKindCount>, Failure>;
}
