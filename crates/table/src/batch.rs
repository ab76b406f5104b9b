//! What a sink is given to commit.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Cell, Row, TableSchema, coverage::Extent};

/// The rows of some whole blocks, and the coverage that they add. Clones share the rows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Batch {
    /// The tables that have rows.
    pub tables: Arc<[TableRows]>,
    /// The slots and datasets that it accounts for.
    pub extent: Extent,
}

/// One dataset's rows for one table.
#[derive(Debug)]
#[non_exhaustive]
pub struct TableRows {
    /// The dataset's name.
    pub dataset: String,
    /// The table.
    pub schema: Arc<TableSchema>,
    /// Its rows, in the order of the chain.
    pub rows: Vec<Row>,
}

/// A row that stands alone, for a sink that keeps documents or sends messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedRow {
    /// Two rows have the same id if they have the same table and key.
    pub id: String,
    /// The dataset's name.
    pub dataset: String,
    /// The table's name.
    pub table: String,
    /// The slot that it belongs to.
    pub slot: u64,
    /// By column. Where two columns want one name, the later gets its position added.
    pub cells: BTreeMap<String, Cell>,
}

impl Batch {
    /// `tables` must hold every row that the extent's datasets make of its slots.
    pub fn new(extent: Extent, tables: Vec<TableRows>) -> Self {
        Self { tables: tables.into(), extent }
    }

    /// A copy of each of its rows, with the names of its table and columns.
    pub fn named_rows(&self) -> impl Iterator<Item = NamedRow> {
        self.tables.iter().flat_map(|table| table.rows.iter().map(|row| table.name(row)))
    }
}

impl TableRows {
    /// These rows of `dataset`.
    pub fn new(dataset: impl Into<String>, schema: Arc<TableSchema>, rows: Vec<Row>) -> Self {
        Self { dataset: dataset.into(), schema, rows }
    }

    fn name(&self, row: &Row) -> NamedRow {
        let mut cells = BTreeMap::new();
        for (position, (column, cell)) in self.schema.columns.iter().zip(&row.cells).enumerate() {
            let mut name = column.name.clone();
            while cells.contains_key(&name) {
                name = format!("{name}_{position}");
            }
            cells.insert(name, cell.clone());
        }
        let key = Vec::from_iter(row.cells.iter().take(self.schema.key_length));
        NamedRow {
            id: serde_json::json!([self.schema.identity, key]).to_string(),
            dataset: self.dataset.clone(),
            table: self.schema.name.clone(),
            slot: row.slot,
            cells,
        }
    }
}
