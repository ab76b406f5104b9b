//! Datasets, and the rows that they make.

use carbon_core::interest::Interest;

use crate::{Cell, PreparedBlock, Selection, TableSchema};

/// Why a block could not be read. It ends the run before that block.
pub type DatasetError = Box<dyn std::error::Error + Send + Sync>;

/// A pure function from a block to rows.
///
/// The same block must always give the same rows, whatever came before it. Blocks are read on all
/// cores at once, in no order, and some more than once. `examples/src/bin/own-dataset.rs` has one.
pub trait Dataset: Send + Sync + 'static {
    /// Its name, and the version of how it reads.
    fn id(&self) -> DatasetId;

    /// The tables that it fills. The first column of each is the slot.
    fn tables(&self) -> &[TableSchema];

    /// The transactions that it reads. Failed ones are among them if it says so, or else if the
    /// indexer includes them.
    fn interest(&self) -> Interest;

    /// Whose rows are wanted; by default, everyone's. If you narrow it, ask [`PreparedBlock::keeps`]
    /// about each row, since an indexer may read for another selection that a sink holds.
    fn selection(&self) -> Selection {
        Selection::default()
    }

    /// Adds the rows of `block`.
    ///
    /// # Errors
    ///
    /// An error ends the run. The blocks before this one are kept.
    fn extract(&self, block: &PreparedBlock, rows: &mut Rows) -> Result<(), DatasetError>;
}

/// What a sink knows a dataset by.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct DatasetId {
    /// It must never change. A program's dataset is named by the program's address.
    pub name: String,
    /// It should change whenever some block would give other rows. If it is empty, it is not known.
    pub version: String,
    /// What people call it, if that is not its name.
    pub title: Option<String>,
}

impl DatasetId {
    /// The dataset `name`, as `version` reads it.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { name: name.into(), version: version.into(), title: None }
    }

    /// Its title, or else its name.
    pub fn shown(&self) -> &str {
        self.title.as_deref().unwrap_or(&self.name)
    }
}

/// One row of a table.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// The slot that it belongs to.
    pub slot: u64,
    /// How well its bytes fit their layout, for the counts that a run reports.
    pub fit: &'static str,
    /// One for each of the table's columns.
    pub cells: Vec<Cell>,
}

impl Row {
    /// The fit of a row that leaves nothing in doubt.
    pub const EXACT: &str = "exact";
    /// The fit of a row that holds bytes which no layout reads.
    pub const UNDECODED: &str = "undecoded";

    /// A row of exactly these cells.
    pub fn new(slot: u64, fit: &'static str, cells: Vec<Cell>) -> Self {
        Self { slot, fit, cells }
    }

    /// An exact row whose cells are the slot and then `cells`.
    pub fn after_slot(slot: u64, cells: impl IntoIterator<Item = Cell>) -> Self {
        Self::new(slot, Self::EXACT, std::iter::once(slot.into()).chain(cells).collect())
    }
}

/// The rows that one dataset makes of one block.
#[derive(Debug)]
pub struct Rows<'a> {
    slot: u64,
    tables: &'a [TableSchema],
    rows: Vec<(usize, Row)>,
}

impl<'a> Rows<'a> {
    /// No rows yet, for the block of `slot`.
    pub fn new(slot: u64, tables: &'a [TableSchema]) -> Self {
        Self { slot, tables, rows: Vec::new() }
    }

    /// Adds a row to the table at this position in [`Dataset::tables`]. `cells` follow the slot.
    ///
    /// # Errors
    ///
    /// Fails unless there is one cell of the right type for each column, and none of the key is null.
    pub fn push(
        &mut self,
        table: usize,
        cells: impl IntoIterator<Item = Cell>,
    ) -> Result<(), DatasetError> {
        self.push_row(table, Row::after_slot(self.slot, cells))
    }

    /// As [`push`](Self::push), for a whole row.
    ///
    /// # Errors
    ///
    /// Also fails if the row is of another slot.
    pub fn push_row(&mut self, table: usize, row: Row) -> Result<(), DatasetError> {
        let schema = self.tables.get(table).ok_or_else(|| format!("there is no table {table}"))?;
        schema.check(&row.cells)?;
        if row.slot != self.slot || row.cells.first().and_then(Cell::number) != Some(self.slot) {
            return Err(format!("a row of {:?} must start with its slot", schema.name).into());
        }
        if row.cells.iter().take(schema.key_length).any(|cell| *cell == Cell::Null) {
            return Err(format!("a row of {:?} has a null in its key", schema.name).into());
        }
        self.rows.push((table, row));
        Ok(())
    }

    /// Each row, after the position of its table.
    pub fn into_rows(self) -> Vec<(usize, Row)> {
        self.rows
    }
}
