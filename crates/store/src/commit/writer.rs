//! The rows that wait for the next commit.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use carbon_core::call::CallId;
use carbon_table::{Row, TableSchema, status::Tally};

use crate::commit::{
    accounts::commit::{AccountChange, AccountSettings},
    statement::Statement,
};

/// A processor's way into a store. Clones share the store.
#[derive(Debug, Clone)]
pub struct Writer(Arc<Mutex<Staging>>);

#[derive(Debug, Default)]
pub(crate) struct Staging {
    pub(crate) tables: Vec<Arc<TableSchema>>,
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
    pub(crate) rows: Vec<StagedRow>,
    pub(crate) changes: Vec<Staged>,
    pub(crate) tally: Tally,
}

#[derive(Debug)]
pub(crate) struct StagedRow {
    /// The table's position among the writer's.
    pub(crate) table: usize,
    /// The processor's call that staged it.
    pub(crate) call: Option<CallId>,
    pub(crate) row: Row,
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
    Accounts(AccountChange),
}

impl Staged {
    /// Its slot and its change, if that is to accounts.
    pub(crate) fn of_accounts(&self) -> Option<(u64, &AccountChange)> {
        if let Change::Accounts(change) = &self.change { Some((self.slot, change)) } else { None }
    }
}

impl Staging {
    pub(crate) fn discard(&mut self, is_void: impl Fn(u64, Option<CallId>) -> bool) {
        self.rows.retain(|staged| !is_void(staged.row.slot, staged.call));
        self.changes.retain(|staged| !is_void(staged.slot, staged.call));
    }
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

    pub(crate) fn stage_accounts(&self, slot: u64, change: AccountChange) {
        self.stage(slot, Change::Accounts(change));
    }

    fn stage(&self, slot: u64, change: Change) {
        self.staging().changes.push(Staged { slot, call: CallId::current(), change });
    }

    /// Has the store create `table` or add its new columns, and returns the number for its rows.
    pub(crate) fn declare(&self, table: TableSchema) -> usize {
        let mut staging = self.staging();
        staging.programs.extend(table.program.clone());
        staging.tables.push(Arc::new(table));
        staging.tables.len() - 1
    }

    /// Declares `tables`, and returns the number of the first. The others' follow it.
    pub(crate) fn declare_all(&self, tables: &[TableSchema]) -> usize {
        let first = self.staging().tables.len();
        tables.iter().for_each(|table| _ = self.declare(table.clone()));
        first
    }

    /// The number of `table`, which is declared unless it has been.
    pub(crate) fn number_of(&self, table: &Arc<TableSchema>) -> usize {
        let declared = self.staging().tables.iter().position(|it| it == table);
        declared.unwrap_or_else(|| self.declare(TableSchema::clone(table)))
    }

    pub(crate) fn stage_row(&self, table: usize, row: Row) {
        self.staging().rows.push(StagedRow { table, call: CallId::current(), row });
    }

    pub(crate) fn staging(&self) -> MutexGuard<'_, Staging> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
