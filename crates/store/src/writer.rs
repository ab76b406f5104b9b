//! The rows that wait for the next commit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    RowCounts,
    table::{Row, Table},
};

/// A processor's way into a store. Clones share the store.
#[derive(Debug, Clone)]
pub struct Writer(Arc<Mutex<Staging>>);

#[derive(Debug, Default)]
pub(crate) struct Staging {
    pub(crate) tables: Vec<Arc<Table>>,
    /// The programs whose rows this store may undo.
    pub(crate) programs: BTreeSet<String>,
    /// The name of the open cursor, or nothing.
    pub(crate) cursor: String,
    pub(crate) rows: Vec<Row>,
    pub(crate) tally: Tally,
}

/// What has been committed through a [`Writer`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// The rows by table, whether or not the database held them already.
    pub tables: BTreeMap<String, RowCounts>,
    /// How many of them were new, or replaced a different reading.
    pub written: u64,
}

impl Writer {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// What has been committed so far.
    pub fn tally(&self) -> Tally {
        self.staging().tally.clone()
    }

    /// Has the store create `table` or add its new columns, and returns the number for its rows.
    pub(crate) fn declare(&self, table: Table) -> usize {
        let mut staging = self.staging();
        staging.programs.extend(table.program.clone());
        staging.tables.push(Arc::new(table));
        staging.tables.len() - 1
    }

    pub(crate) fn staging(&self) -> MutexGuard<'_, Staging> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tally {
    pub(crate) fn absorb(&mut self, other: Self) {
        self.written += other.written;
        for (table, counts) in other.tables {
            let total = self.tables.entry(table).or_default();
            for (fit, rows) in counts.by_fit {
                total.add(&fit, rows);
            }
        }
    }
}
