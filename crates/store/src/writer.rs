//! The rows that wait for the next commit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use carbon_core::call::CallId;

use crate::{
    RowCounts, Statement,
    accounts::{
        commit::AccountSettings,
        order::{AccountWrite, Touches},
    },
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
    /// Run whenever the store is opened.
    pub(crate) setup: Vec<String>,
    /// Set if account tables are declared.
    pub(crate) accounts: Option<AccountSettings>,
    /// Whether the run that opened the store ended before its sources did.
    pub(crate) stopped_early: bool,
    pub(crate) rows: Vec<Row>,
    pub(crate) changes: Vec<Staged>,
    pub(crate) tally: Tally,
}

/// Anything staged that is not a row.
#[derive(Debug)]
pub(crate) struct Staged {
    pub(crate) slot: u64,
    pub(crate) call: Option<CallId>,
    pub(crate) change: Change,
}

#[derive(Debug)]
pub(crate) enum Change {
    Statement(Statement),
    Account(AccountWrite),
    Touches(Touches),
    /// Every account that this program had at the slot has been written.
    SnapshotEnded(String),
}

impl Staging {
    pub(crate) fn discard(&mut self, is_void: impl Fn(u64, Option<CallId>) -> bool) {
        self.rows.retain(|row| !is_void(row.slot, row.call));
        self.changes.retain(|staged| !is_void(staged.slot, staged.call));
    }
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

    /// Has the store run `sql` whenever it is opened, such as `CREATE TABLE IF NOT EXISTS`.
    pub fn setup(&self, sql: impl Into<String>) {
        self.staging().setup.push(sql.into());
    }

    /// Stages `statement` as part of `slot`. Statements run in order, after the commit's rows.
    pub fn execute(&self, slot: u64, statement: Statement) {
        self.stage(slot, Change::Statement(statement));
    }

    pub(crate) fn stage(&self, slot: u64, change: Change) {
        self.staging().changes.push(Staged { slot, call: CallId::current(), change });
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
