//! One commit, as a storage is asked to stage it.

use std::{cmp::Ordering, sync::Arc};

use carbon_table::{Batch, Cell, Slots, TableRows};

use crate::{Failure, StoredTable};

/// The rows to remove, and then those to add.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Draft {
    /// A name in lower-case letters, digits and underscores, which no other draft has.
    pub id: String,
    /// Higher than that of any draft whose rows it removes, and lower than any that removes its own.
    pub number: u64,
    /// The rows to remove.
    pub old: Vec<OldRows>,
    /// The rows to add.
    pub new: Vec<Arc<NewRows>>,
}

/// The rows that one dataset has in some slots of one table.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OldRows {
    /// The table.
    pub table: StoredTable,
    /// The dataset's name.
    pub dataset: String,
    /// The slots.
    pub slots: Slots,
    /// If set, only the rows are meant that have a key of these.
    pub with_keys_of: Option<Vec<Arc<NewRows>>>,
}

/// One dataset's rows for one table: at least one, in the order of their keys, and each key once.
#[derive(Debug)]
#[non_exhaustive]
pub struct NewRows {
    /// The table.
    pub table: StoredTable,
    /// The dataset's name.
    pub dataset: String,
    /// The least range that has them all.
    pub slots: Slots,
    pub(crate) identity: String,
    batch: Arc<[TableRows]>,
    /// The position of its rows in that.
    position: usize,
    order: Vec<usize>,
    /// For each of the table's columns, its position in the batch's rows.
    sources: Vec<Option<usize>>,
}

impl NewRows {
    /// Those at `position` in `batch`. `None` if there are none.
    pub(crate) fn new(batch: &Batch, position: usize, table: StoredTable) -> Option<Self> {
        let TableRows { dataset, schema, rows, .. } = batch.tables.get(position)?;
        let key = |row: &usize| rows[*row].cells.iter().take(schema.key_length);
        let compare = |a: &usize, b: &usize| {
            let mut differences = key(a).zip(key(b)).map(|(a, b)| compare(a, b));
            differences.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        };
        // Backwards, so that the last row of a key is the one that stays.
        let mut order = Vec::from_iter((0..rows.len()).rev());
        order.sort_by(compare);
        order.dedup_by(|a, b| compare(a, b).is_eq());

        let source = |identity: &String| {
            schema.columns.iter().position(|column| column.identity == *identity)
        };
        Some(Self {
            slots: Slots::new(rows[*order.first()?].slot, rows[*order.last()?].slot)?,
            sources: table.columns.iter().map(|column| source(&column.identity)).collect(),
            table,
            dataset: dataset.clone(),
            identity: schema.identity.clone(),
            batch: Arc::clone(&batch.tables),
            position,
            order,
        })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.order.len()
    }

    /// The value of a row in the table's column of this position.
    pub fn cell(&self, row: usize, column: usize) -> &Cell {
        let cells = &self.batch[self.position].rows[self.order[row]].cells;
        self.sources[column].and_then(|source| cells.get(source)).unwrap_or(&Cell::Null)
    }
}

impl StoredTable {
    /// The failure for a value that the storage's type for this column cannot hold.
    pub fn misfit(&self, column: usize, cell: &Cell) -> Failure {
        let column = &self.columns[column];
        Failure::Lasting(format!(
            "{}.{} is {:?}, and cannot hold {cell:?}",
            self.name, column.name, column.ty
        ))
    }
}

/// The order of two cells of one column of a key.
fn compare(a: &Cell, b: &Cell) -> Ordering {
    match (a, b) {
        (Cell::Integer(a), Cell::Integer(b)) => a.cmp(b),
        (Cell::Integer(_), _) => Ordering::Less,
        (_, Cell::Integer(_)) => Ordering::Greater,
        (Cell::Decimal(a), Cell::Decimal(b)) => a.len().cmp(&b.len()).then_with(|| a.cmp(b)),
        (Cell::Float(a), Cell::Float(b)) => a.total_cmp(b),
        (Cell::Bytes(a), Cell::Bytes(b)) => a.cmp(b),
        _ => a.as_str().cmp(b.as_str()),
    }
}
