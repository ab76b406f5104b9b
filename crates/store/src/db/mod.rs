//! The little that differs between databases. Everything above this is written once.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::{fmt, path::PathBuf, time::Duration};

use crate::{Cell, ColumnType, StoreError, error::Cause, schema::Bound};

/// One blocking connection. Parameters are `$1`, `$2` and so on.
pub(crate) trait Db: Send {
    fn dialect(&self) -> &'static Dialect;
    /// Any number of statements, with no parameters.
    fn batch(&mut self, sql: &str) -> Result<(), Cause>;
    fn execute(&mut self, sql: &str, params: &[Cell]) -> Result<u64, Cause>;
    fn query(&mut self, sql: &str, params: &[Cell]) -> Result<Vec<Vec<Cell>>, Cause>;
    /// Inserts by key, and says how many rows were new or changed.
    fn upsert(&mut self, table: &Bound, rows: &[&[Cell]]) -> Result<u64, Cause>;
    /// Makes statements fail once `limit` has passed.
    fn limit_time(&mut self, limit: Duration) -> Result<(), Cause>;
}

pub(crate) struct Dialect {
    pub(crate) begin_write: &'static str,
    pub(crate) begin_read: &'static str,
    /// Keeps two writers from changing the schema at once.
    pub(crate) lock_schema: &'static str,
    /// Ends another writer's unfinished commit to the cursor `$1`, which may be frozen.
    pub(crate) evict: Option<&'static str>,
    /// Selects the `name` of each table, view and index.
    pub(crate) relations: &'static str,
    /// Selects the `name` of each column of the table `$1`.
    pub(crate) columns: &'static str,
    /// Selects each string of the JSON array `$1`.
    pub(crate) each_of_list: &'static str,
    pub(crate) create_view: &'static str,
    pub(crate) explain: &'static str,
    /// Whether a commit can succeed without the writer hearing of it.
    pub(crate) loses_connections: bool,
    pub(crate) type_name: fn(ColumnType) -> &'static str,
    /// A value as it must be to compare with a column of this type.
    pub(crate) for_column: fn(Cell, ColumnType) -> Cell,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Create,
    Write,
    Read,
}

/// A SQLite file, or a PostgreSQL URL. It never shows a password.
#[derive(Clone)]
pub(crate) struct Target(pub(crate) PathBuf);

impl Target {
    fn url(&self) -> Option<&str> {
        // Anything that is meant for a server must not become a file's name.
        let signs = ["://", "password=", "host=", "dbname="];
        let is_meant = |text: &&str| {
            ["postgres:", "postgresql:"].iter().any(|it| text.starts_with(it))
                || signs.iter().any(|it| text.contains(it))
        };
        self.0.to_str().filter(is_meant)
    }

    pub(crate) fn connect(&self, access: Access) -> Result<Box<dyn Db>, Cause> {
        let refused = |text: &str| Err(Cause::Refused(text.into()));
        match self.url() {
            Some(url) if !url.starts_with("postgres://") && !url.starts_with("postgresql://") => {
                refused("a database is a SQLite file or a postgres:// URL")
            }
            #[cfg(feature = "postgres")]
            Some(url) => Ok(Box::new(postgres::Postgres::connect(url, access)?)),
            #[cfg(feature = "sqlite")]
            None => Ok(Box::new(sqlite::Sqlite::connect(&self.0, access)?)),
            #[cfg(not(all(feature = "sqlite", feature = "postgres")))]
            _ => refused(
                "this kind of database needs its feature of carbon-store: `sqlite` or `postgres`",
            ),
        }
    }

    pub(crate) fn failure(&self, cause: Cause) -> StoreError {
        StoreError { database: self.to_string(), cause }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(url) = self.url() else { return self.0.display().fmt(f) };
        let Some((scheme, rest)) = url.split_once("://").filter(|it| !it.0.contains('=')) else {
            return f.write_str("the database");
        };
        // Either side of the host may hold a password, and an unescaped one any character.
        match rest.split('?').next().and_then(|it| it.rsplit('@').next()) {
            Some(place) if !rest.split_once('?').is_some_and(|it| it.1.contains('@')) => {
                write!(f, "{scheme}://{place}")
            }
            _ => write!(f, "{scheme}://…"),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Runs `work` in one transaction, which `begin` starts.
pub(crate) fn transaction<T>(
    db: &mut dyn Db,
    begin: &str,
    work: impl FnOnce(&mut dyn Db) -> Result<T, Cause>,
) -> Result<T, Cause> {
    db.batch(begin)?;
    let outcome = work(db).and_then(|value| db.batch("COMMIT").map(|()| value));
    if outcome.is_err() {
        // It may be over already, with its connection.
        let _ = db.batch("ROLLBACK");
    }
    outcome
}

pub(crate) fn write<T>(
    db: &mut dyn Db,
    work: impl FnOnce(&mut dyn Db) -> Result<T, Cause>,
) -> Result<T, Cause> {
    let begin = db.dialect().begin_write;
    transaction(db, begin, work)
}

/// The names of the columns of `table`; none, if it does not exist.
pub(crate) fn columns(db: &mut dyn Db, table: &str) -> Result<Vec<String>, Cause> {
    let select = db.dialect().columns;
    texts(db, select, &[table.into()])
}

/// The first column, as text.
pub(crate) fn texts(db: &mut dyn Db, sql: &str, params: &[Cell]) -> Result<Vec<String>, Cause> {
    Ok(db.query(sql, params)?.iter().map(|row| row[0].as_str().to_owned()).collect())
}

/// The parameter for [`Dialect::each_of_list`].
pub(crate) fn list<T: serde::Serialize>(items: impl IntoIterator<Item = T>) -> Cell {
    Cell::Text(serde_json::json!(Vec::from_iter(items)).to_string())
}

pub(crate) fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// `$1, $2, $3`.
pub(crate) fn placeholders(count: usize) -> String {
    (1..=count).map(|number| format!("${number}")).collect::<Vec<_>>().join(", ")
}
