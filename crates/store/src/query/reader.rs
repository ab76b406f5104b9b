//! Read-only queries of either database, for an API to stand on.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use carbon_table::status::Status;

use crate::{
    counts::over_time,
    db::{self, Access, Db, Patience, Target},
    error::{Cause, StoreError},
    query::{
        changes::{self, Change},
        read_status,
        select::{Page, Select},
        summary::{self, Summary},
    },
    rollups::{definition::Rollup, record::Record},
    schema::{
        catalog::{self, TableInfo},
        format,
        views::{self, Views},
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

    /// The random name that tells this database from every other. Format 1 has none.
    pub fn database_id(&self) -> Result<Option<String>, StoreError> {
        self.read(|db| match format::version(db)?.ok_or(Cause::Foreign)? {
            1 => Ok(None),
            _ => Ok(db::texts(db, "SELECT id FROM carbon_database", &[])?.pop()),
        })
    }

    /// The views that users have made of those tables.
    pub fn views(&self) -> Result<Views, StoreError> {
        self.read(views::read)
    }

    /// The definitions of the tables that are rollups.
    pub fn rollups(&self) -> Result<Vec<Rollup>, StoreError> {
        self.read(|db| match format::version(db)?.ok_or(Cause::Foreign)? {
            1 => Ok(Vec::new()),
            _ => Ok(Record::all(db)?.into_iter().map(|record| record.rollup).collect()),
        })
    }

    /// What it holds.
    pub fn status(&self) -> Result<Status, StoreError> {
        self.read(read_status::read)
    }

    /// One page of rows. Events are read from their view, so each counts once.
    pub fn select(&self, select: &Select) -> Result<Page, StoreError> {
        self.read(|db| select.run(db))
    }

    /// A page for each of `selects`, all of one state of the database. Together they may take `max_bytes`.
    pub fn select_each(
        &self,
        selects: &[Select],
        max_bytes: usize,
    ) -> Result<Vec<Page>, StoreError> {
        self.read(|db| {
            let mut pages = Vec::new();
            let mut bytes_left = max_bytes;
            db::look_at_each(db, selects, |db, select| {
                let page = select.clone().max_bytes(bytes_left).run(db)?;
                bytes_left = bytes_left.saturating_sub(page.bytes());
                pages.push(page);
                Ok(())
            })?;
            Ok(pages)
        })
    }

    /// How many rows `select` takes, on all its pages.
    pub fn count(&self, select: &Select) -> Result<u64, StoreError> {
        self.read(|db| summary::count(db, select))
    }

    /// For each of `columns`, which must hold numbers, its totals over all the rows that `select` takes.
    pub fn summarise(
        &self,
        select: &Select,
        columns: &[String],
    ) -> Result<Vec<Summary>, StoreError> {
        self.read(|db| summary::summarise(db, select, columns))
    }

    /// The position of the change feed's newest entry.
    pub fn feed_end(&self) -> Result<u64, StoreError> {
        self.read(changes::end)
    }

    /// The first change to the table of `select` after a position in the feed. It also fails if the
    /// feed no longer reaches back that far.
    pub fn next_change(&self, select: &Select, after: u64) -> Result<Change, StoreError> {
        self.read(|db| changes::next(db, select, after))
    }

    /// The database's plan for a page.
    pub fn explain(&self, select: &Select) -> Result<String, StoreError> {
        // SQLite would explain by the schema that a connection last saw.
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).clear();
        self.read(|db| select.explain(db))
    }

    /// The calls and events of each of at most `periods` equal periods, by its first Unix time, and
    /// the length of a period in seconds.
    pub fn rows_over_time(&self, periods: u64) -> Result<(BTreeMap<u64, u64>, u64), StoreError> {
        let periods = self.read(|db| over_time::read(db, periods))?;
        Ok((periods.rows, periods.seconds))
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
