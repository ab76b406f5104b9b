//! A declared table as it exists in the database.

use std::sync::Arc;

use carbon_table::TableSchema;

use crate::db::quoted;

#[derive(Debug)]
pub(crate) struct Bound {
    pub(crate) table: Arc<TableSchema>,
    pub(crate) name: String,
    /// The declared ones, quoted.
    pub(crate) columns: Vec<String>,
    /// Those of other IDLs too.
    pub(crate) all_columns: Vec<String>,
    /// The clause that says which of two rows with one key is kept.
    pub(crate) on_conflict: String,
}

impl Bound {
    pub(crate) fn upsert_sql(&self, rows: &str) -> String {
        format!(
            "INSERT INTO {} AS held ({}) {rows} {}",
            quoted(&self.name),
            self.columns.join(", "),
            self.on_conflict
        )
    }
}
