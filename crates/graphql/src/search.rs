//! Finding a transaction's rows, or an account's state, across the tables.

use std::sync::Arc;

use carbon_store::{
    Cell,
    reader::{Comparison, Page, Select, TableInfo},
};

use crate::database::Database;

/// Far more rows than one transaction can give a table.
const MAX_ROWS_OF_A_TRANSACTION: usize = 100_000;

/// Some rows of one table.
pub(crate) struct Found {
    pub(crate) table: Arc<TableInfo>,
    pub(crate) page: Page,
}

/// Searches that share a database, its tables, and a limit of memory.
pub(crate) struct Search<'a> {
    pub(crate) database: &'a Database,
    pub(crate) tables: &'a [Arc<TableInfo>],
    pub(crate) max_bytes: usize,
}

impl Search<'_> {
    /// The rows of a transaction. Its `slot`, if known, spares the search by signature.
    pub(crate) async fn transaction(
        &self,
        signature: &str,
        slot: Option<u64>,
    ) -> Result<Vec<Found>, String> {
        let slot = match slot {
            Some(slot) => Some(slot),
            None => self.slot_of(signature).await?,
        };
        let Some(slot) = slot else { return Ok(Vec::new()) };
        self.in_each(TableInfo::is_by_transaction, |table| {
            Select::new(table, MAX_ROWS_OF_A_TRANSACTION)
                .filter("slot", Comparison::Eq(slot.into()))
                .filter("signature", Comparison::Eq(signature.into()))
        })
        .await
    }

    /// The row that has the latest state of an account.
    pub(crate) async fn account(&self, address: &str) -> Result<Option<Found>, String> {
        let has_accounts = |table: &TableInfo| {
            table.has_built_in("pubkey") && !table.is_by_slot() && !table.is_account_history()
        };
        let select = |table| Select::new(table, 1).filter("pubkey", Comparison::Eq(address.into()));
        Ok(self.in_each(has_accounts, select).await?.pop())
    }

    /// In each table of history, the last `count` versions that an account has up to `slot`.
    pub(crate) async fn versions(
        &self,
        address: &str,
        slot: u64,
        count: usize,
    ) -> Result<Vec<Found>, String> {
        self.in_each(TableInfo::is_account_history, |table| {
            Select::new(table, count)
                .filter("pubkey", Comparison::Eq(address.into()))
                .filter("slot", Comparison::Lte(slot_cell(slot)))
                .descending()
        })
        .await
    }

    /// Runs a query of each table that `is_wanted`. Those that have no row are left out.
    pub(crate) async fn in_each(
        &self,
        is_wanted: impl Fn(&TableInfo) -> bool,
        select: impl Fn(Arc<TableInfo>) -> Select,
    ) -> Result<Vec<Found>, String> {
        let tables = Vec::from_iter(self.tables.iter().filter(|it| is_wanted(it)).cloned());
        let selects = Vec::from_iter(tables.iter().cloned().map(select));
        let max_bytes = self.max_bytes;
        let pages =
            self.database.read(move |reader| reader.select_each(&selects, max_bytes)).await?;
        let found = tables.into_iter().zip(pages).map(|(table, page)| Found { table, page });
        Ok(found.filter(|found| !found.page.rows.is_empty()).collect())
    }

    async fn slot_of(&self, signature: &str) -> Result<Option<u64>, String> {
        let mut tables = Vec::from_iter(self.tables.iter().filter(|it| it.is_by_transaction()));
        tables.sort_by_key(|table| table.name != "solana_transactions");
        for table in tables {
            let select = Select::new(Arc::clone(table), 1)
                .filter("signature", Comparison::Eq(signature.into()))
                .only(["slot"]);
            let page = self.database.read(move |reader| reader.select(&select)).await?;
            if let Some(cells) = page.rows.first() {
                return Ok(Row { table, cells }.slot());
            }
        }
        Ok(None)
    }
}

impl Found {
    pub(crate) fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.page.rows.iter().map(|cells| Row { table: &self.table, cells })
    }
}

/// One row, whose cells can be had by name.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    pub(crate) table: &'a TableInfo,
    pub(crate) cells: &'a [Cell],
}

impl<'a> Row<'a> {
    /// Null, if the table has no such column.
    pub(crate) fn get(self, column: &str) -> &'a Cell {
        let position = self.table.columns.iter().position(|it| it.name == column);
        position.and_then(|at| self.cells.get(at)).unwrap_or(&Cell::Null)
    }

    pub(crate) fn slot(self) -> Option<u64> {
        self.get("slot").number()
    }

    /// Whether it is the row with which an account left a table of history.
    pub(crate) fn is_a_close(self) -> bool {
        self.get("fit").as_str() == "closed"
    }
}

/// No stored slot is above `i64::MAX`.
pub(crate) fn slot_cell(slot: u64) -> Cell {
    Cell::Integer(slot.try_into().unwrap_or(i64::MAX))
}
