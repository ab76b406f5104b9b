//! A processor's own rows, in the pipeline's commit.

use carbon_core::error::{CarbonResult, Error};
use carbon_table::{Cell, ColumnType, Row, TableSchema};

use crate::commit::writer::Writer;

/// A table of your own whose rows belong to slots. The store creates it, adds new columns, removes
/// a lost fork's rows, and offers it to the query API.
#[derive(Debug, Clone)]
pub struct OwnTable {
    schema: TableSchema,
    /// Its position among the writer's.
    table: usize,
    writer: Writer,
}

impl OwnTable {
    /// Declares it. Its key is a column `slot` and then `key`.
    pub fn new(
        writer: Writer,
        name: &str,
        key: &[(&str, ColumnType)],
        others: &[(&str, ColumnType)],
    ) -> Self {
        let schema = TableSchema::new(name, key, others);
        Self { table: writer.declare(schema.clone()), schema, writer }
    }

    /// Stages a row, which replaces any of the same key.
    ///
    /// # Errors
    ///
    /// Fails unless there is one cell of the right type for each column.
    pub fn insert(&self, slot: u64, cells: impl Into<Vec<Cell>>) -> CarbonResult<()> {
        let row = Row::after_slot(slot, cells.into());
        self.schema.check(&row.cells).map_err(Error::Custom)?;
        self.writer.stage_row(self.table, row);
        Ok(())
    }
}
