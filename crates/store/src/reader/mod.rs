//! Read-only queries of either database, for an API to stand on.

mod select;

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

pub use self::select::{Comparison, Page, Select};
use crate::{
    ColumnType, Status, StoreError,
    db::{self, Access, Db, Patience, Target, quoted},
    error::Cause,
    format, read_status,
};

/// How long after its time limit a server may take to say that it has given up.
const GRACE: Duration = Duration::from_secs(1);

/// Read-only connections, one for each call that is running. Calls block.
pub struct Reader {
    target: Target,
    time_limit: Duration,
    idle: Mutex<Vec<Box<dyn Db>>>,
}

/// A table that the store made.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// Its name.
    pub name: String,
    /// Its columns, the key first.
    pub columns: Vec<ColumnInfo>,
    key_length: usize,
    /// Its view, if it has one, or else itself.
    read_from: String,
}

/// One of its columns.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub ty: ColumnType,
    pub(crate) is_built_in: bool,
}

impl Reader {
    /// A reader of a path or a `postgres://` URL, whose statements fail after `time_limit`.
    pub fn new(database: impl Into<PathBuf>, time_limit: Duration) -> Self {
        Self { target: Target(database.into()), time_limit, idle: Mutex::default() }
    }

    /// Every table.
    ///
    /// # Errors
    ///
    /// Here and below: fails if there is no Carbon database, or when the time runs out.
    pub fn tables(&self) -> Result<Vec<TableInfo>, StoreError> {
        self.read(|db| format::version(db)?.ok_or(Cause::Foreign).and_then(|_| tables(db)))
    }

    /// What it holds. Counts every row.
    pub fn status(&self) -> Result<Status, StoreError> {
        self.read(read_status::read)
    }

    /// One page of rows. Events are read from their view, so each counts once.
    pub fn select(&self, select: &Select) -> Result<Page, StoreError> {
        self.read(|db| select.run(db))
    }

    /// The database's plan for that page.
    pub fn explain(&self, select: &Select) -> Result<String, StoreError> {
        // SQLite would explain by the schema that a connection last saw.
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).clear();
        self.read(|db| select.explain(db))
    }

    /// The calls and events of each of at most `periods` equal periods, by its first Unix time, and
    /// the length of a period in seconds.
    pub fn rows_over_time(&self, periods: u64) -> Result<(BTreeMap<u64, u64>, u64), StoreError> {
        self.read(|db| {
            let mut timed = tables(db)?;
            timed.retain(|table| table.columns.iter().any(|it| it.name == "block_time" && it.is_built_in));
            let mut ends = Vec::new();
            db::look_at_each(db, &timed, |db, table| {
                for order in ["ASC", "DESC"] {
                    let end = format!("SELECT block_time FROM {} WHERE block_time > 0 ORDER BY slot {order} LIMIT 1", quoted(&table.name));
                    ends.extend(db.query(&end, &[])?.first().and_then(|row| row[0].number()));
                }
                Ok(())
            })?;
            let first = ends.iter().min().copied().unwrap_or(0);
            let length = (ends.iter().max().unwrap_or(&0) - first) / periods.max(1) + 1;
            let mut counts = BTreeMap::new();
            db::look_at_each(db, &timed, |db, table| {
                let count = format!("SELECT (block_time - $1) / $2, count(*) FROM {} WHERE block_time >= $1 GROUP BY 1", quoted(&table.read_from));
                for row in db.query(&count, &[first.into(), length.into()])? {
                    let period = row[0].number().unwrap_or(0).min(periods.saturating_sub(1));
                    *counts.entry(first + period * length).or_default() += row[1].number().unwrap_or(0);
                }
                Ok(())
            })?;
            Ok((counts, length))
        })
    }

    fn read<T>(&self, work: impl Fn(&mut dyn Db) -> Result<T, Cause>) -> Result<T, StoreError> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let within_the_limit = |db: &mut dyn Db| {
            db.limit_time(self.time_limit)?;
            db.batch(db.dialect().find_schema)?;
            work(db)
        };
        let read_on = |mut connection: Box<dyn Db>| {
            let value = db::read(&mut *connection, within_the_limit)?;
            idle().extend((!connection.is_spent()).then_some(connection));
            Ok(value)
        };
        let kept = idle().pop();
        let outcome = match kept.map(read_on) {
            // The server may have restarted since the idle connections were last used.
            None | Some(Err(Cause::Passing(_))) => {
                let patience = Patience::new(self.time_limit.saturating_add(GRACE));
                self.target.connect(Access::Read, patience).and_then(read_on)
            }
            Some(outcome) => outcome,
        };
        outcome.map_err(|cause| self.target.failure(cause))
    }
}

pub(crate) fn tables(db: &mut dyn Db) -> Result<Vec<TableInfo>, Cause> {
    let relations = db.dialect().relations;
    let listed = format!(
        "SELECT ours.name, key_length, CASE WHEN view_name IN ({relations}) THEN view_name ELSE ours.name END,
            part.name, part.type, part.identity
         FROM carbon_tables AS ours JOIN carbon_columns AS part ON part.table_name = ours.name
         WHERE ours.name IN ({relations}) AND ours.identity NOT IN ('carbon_accounts', 'carbon_stale_accounts')
         ORDER BY ours.name, part.position"
    );
    let column = |row: &Vec<crate::Cell>| {
        let ty = ColumnType::from_label(row[4].as_str())?;
        Some(ColumnInfo { name: row[3].as_str().into(), ty, is_built_in: row[3] == row[5] })
    };
    let table = |rows: &[Vec<crate::Cell>]| {
        let columns: Vec<_> = rows.iter().filter_map(column).collect();
        let key_length = (rows[0][1].number().unwrap_or(1) as usize).min(columns.len());
        TableInfo {
            name: rows[0][0].as_str().into(),
            columns,
            key_length,
            read_from: rows[0][2].as_str().into(),
        }
    };
    Ok(db.query(&listed, &[])?.chunk_by(|a, b| a[0] == b[0]).map(table).collect())
}
