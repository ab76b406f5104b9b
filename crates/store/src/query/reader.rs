//! Read-only queries of either database, for an API to stand on.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use carbon_table::status::Status;

use crate::{
    db::{self, Access, Db, Patience, Target, quoted},
    error::{Cause, StoreError},
    query::{
        read_status,
        select::{Page, Select},
    },
    schema::{
        catalog::{self, TableInfo},
        format,
    },
};

/// How long after its time limit a server may take to say that it has given up.
const GRACE: Duration = Duration::from_secs(1);

/// Read-only connections, one for each call that is running. Calls block.
pub struct Reader {
    target: Target,
    time_limit: Duration,
    idle: Mutex<Vec<Box<dyn Db>>>,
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
        self.read(|db| format::version(db)?.ok_or(Cause::Foreign).and_then(|_| catalog::tables(db)))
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
            let mut timed = catalog::tables(db)?;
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
