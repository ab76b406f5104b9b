//! The little that differs between databases. Everything above this is written once.

mod bound;
#[cfg(feature = "postgres")]
mod postgres;
pub(crate) mod retries;
#[cfg(feature = "sqlite")]
mod sqlite;
mod target;

use std::time::Duration;

use carbon_table::{Cell, ColumnType, Slots};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub(crate) use self::{bound::Bound, target::Target};
use crate::error::Cause;

/// A PostgreSQL server has a few thousand locks for all its clients, and a table takes several.
pub(crate) const TABLES_LOCKED_AT_ONCE: usize = 100;

/// Takes each row of a query, and may stop it with an error.
pub(crate) type RowTaker<'a> = &'a mut dyn FnMut(Vec<Cell>) -> Result<(), Cause>;

/// One blocking connection. Parameters are `$1`, `$2` and so on.
///
/// Everything runs within [`read`] or [`write()`], and nothing outlasts that transaction: a pooler
/// may give the server's side of the connection to another client next.
pub(crate) trait Db: Send {
    fn dialect(&self) -> &'static Dialect;
    fn set_patience(&mut self, patience: Patience);
    /// Whether it must be replaced before the next transaction.
    fn is_spent(&self) -> bool;

    fn begin(&mut self, access: Access) -> Result<(), Cause>;
    fn commit(&mut self) -> Result<(), Cause>;
    fn rollback(&mut self) -> Result<(), Cause>;
    /// Makes this transaction's statements fail once `limit` has passed.
    fn limit_time(&mut self, limit: Duration) -> Result<(), Cause>;
    /// Lets this transaction's statements take as long as a pass through a large table does.
    fn allow_long_statements(&mut self) -> Result<(), Cause>;

    /// Any number of statements, with no parameters.
    fn batch(&mut self, sql: &str) -> Result<(), Cause>;
    fn execute(&mut self, sql: &str, params: &[Cell]) -> Result<u64, Cause>;
    fn for_each_row(&mut self, sql: &str, params: &[Cell], take: RowTaker) -> Result<(), Cause>;
    /// Inserts by key, and says how many rows were new or changed.
    fn upsert(&mut self, table: &Bound, rows: &[&[Cell]]) -> Result<u64, Cause>;
    fn create_index(&mut self, name: &str, table: &str, columns: &[String]) -> Result<(), Cause>;

    fn query(&mut self, sql: &str, params: &[Cell]) -> Result<Vec<Vec<Cell>>, Cause> {
        let mut rows = Vec::new();
        self.for_each_row(sql, params, &mut |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }
}

/// A statement with its parameters.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sql {
    pub(crate) text: String,
    pub(crate) params: Vec<Cell>,
}

/// When a connection gives up on a statement.
#[derive(Debug, Clone)]
pub(crate) struct Patience {
    /// How long a server may take over one.
    #[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "a file cannot freeze"))]
    pub(crate) statement: Duration,
    /// Cancelled once nobody waits for the result.
    pub(crate) abandoned: CancellationToken,
}

impl Patience {
    pub(crate) fn new(statement: Duration) -> Self {
        Self { statement, abandoned: CancellationToken::new() }
    }
}

pub(crate) struct Dialect {
    /// Turns a reader to the first schema on its path that has Carbon's tables.
    pub(crate) find_schema: &'static str,
    /// Keeps two writers from changing the schema at once.
    pub(crate) lock_schema: &'static str,
    /// Changes how the database keeps its file, outside any transaction.
    pub(crate) before_writing: Option<&'static str>,
    /// Followed by a table, a condition and `)`, it ends the unfinished commits of other writers to
    /// those rows. Such a writer may be frozen.
    pub(crate) evict: Option<&'static str>,
    /// Ends a `SELECT` whose rows no other transaction may change or lock until this one ends.
    pub(crate) for_update: &'static str,
    /// Selects the `name` of each table, view and index.
    pub(crate) relations: &'static str,
    /// Selects the `name` of each column of the table `$1`.
    pub(crate) columns: &'static str,
    /// Selects the name of each table in `carbon_tables`, with that of each of its columns.
    pub(crate) all_columns: &'static str,
    /// Selects the name of each view that may read Carbon's tables, in order.
    pub(crate) views: &'static str,
    /// Selects the name and the type of each column of the view `$1`, in order.
    pub(crate) typed_columns: &'static str,
    /// Selects each string of the JSON array `$1`.
    pub(crate) each_of_list: &'static str,
    pub(crate) create_view: &'static str,
    /// The expression for an amount in whole tokens, given its column and that of its decimals.
    pub(crate) in_whole_tokens: fn(&str, &str) -> String,
    pub(crate) explain: &'static str,
    /// Put before a bracketed condition, it says that few of the rows which meet it are read.
    /// SQLite would else sort a whole table, though an index has the order.
    pub(crate) few_are_read: &'static str,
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

/// Runs `work` in one transaction that sees one state, and changes nothing.
pub(crate) fn read<T>(
    db: &mut dyn Db,
    work: impl FnOnce(&mut dyn Db) -> Result<T, Cause>,
) -> Result<T, Cause> {
    transaction(db, Access::Read, work)
}

/// Runs `work` in one transaction.
pub(crate) fn write<T>(
    db: &mut dyn Db,
    work: impl FnOnce(&mut dyn Db) -> Result<T, Cause>,
) -> Result<T, Cause> {
    transaction(db, Access::Write, work)
}

fn transaction<T>(
    db: &mut dyn Db,
    access: Access,
    work: impl FnOnce(&mut dyn Db) -> Result<T, Cause>,
) -> Result<T, Cause> {
    let run = || {
        db.begin(access)?;
        let value = work(db)?;
        db.commit()?;
        Ok(value)
    };
    let outcome = run();
    if outcome.is_err() {
        // It may be over already, with its connection.
        let _ = db.rollback();
    }
    outcome
}

/// Calls `look`, which must only read, for each of any number of tables. It holds few locks at once.
pub(crate) fn look_at_each<T>(
    db: &mut dyn Db,
    tables: &[T],
    mut look: impl FnMut(&mut dyn Db, &T) -> Result<(), Cause>,
) -> Result<(), Cause> {
    for some in tables.chunks(TABLES_LOCKED_AT_ONCE) {
        db.batch("SAVEPOINT carbon_look")?;
        for table in some {
            look(db, table)?;
        }
        db.batch("ROLLBACK TO carbon_look; RELEASE carbon_look")?;
    }
    Ok(())
}

/// Ends other writers' unfinished commits to `rows`: a table, and then a `WHERE` clause.
pub(crate) fn evict(db: &mut dyn Db, rows: &str, params: &[Cell]) -> Result<(), Cause> {
    let Some(evict) = db.dialect().evict else { return Ok(()) };
    db.execute(&format!("{evict} {rows})"), params).map(drop)
}

/// The rows of a query that selects `N` columns.
pub(crate) fn select<const N: usize>(
    db: &mut dyn Db,
    sql: &str,
    params: &[Cell],
) -> Result<Vec<[Cell; N]>, Cause> {
    let sized = |row: Vec<Cell>| {
        row.try_into().map_err(|_| Cause::Damaged(format!("a row does not have {N} columns")))
    };
    db.query(sql, params)?.into_iter().map(sized).collect()
}

/// [`Db::upsert`], for rows that own their cells.
pub(crate) fn upsert(db: &mut dyn Db, table: &Bound, rows: &[Vec<Cell>]) -> Result<(), Cause> {
    if rows.is_empty() {
        return Ok(());
    }
    db.upsert(table, &Vec::from_iter(rows.iter().map(Vec::as_slice))).map(drop)
}

/// The first of `slots`, up to the one in which `table` reaches `rows` rows. `None` if it has fewer.
pub(crate) fn slots_of_first_rows(
    db: &mut dyn Db,
    table: &str,
    slots: Slots,
    rows: u64,
) -> Result<Option<Slots>, Cause> {
    let last = format!(
        "SELECT slot FROM {} WHERE slot BETWEEN $1 AND $2 ORDER BY slot LIMIT 1 OFFSET {}",
        quoted(table),
        rows - 1
    );
    let last = select(db, &last, &[slot(slots.first), slot(slots.last)])?.pop();
    Ok(last.and_then(|[last]| Slots::new(slots.first, last.number()?)))
}

/// A slot as a parameter. No stored one is above `i64::MAX`.
pub(crate) fn slot(slot: u64) -> Cell {
    Cell::Integer(slot.try_into().unwrap_or(i64::MAX))
}

/// The statement that makes an ordinary index.
fn create_index_sql(name: &str, table: &str, columns: &[String]) -> String {
    let columns: Vec<_> = columns.iter().map(|column| quoted(column)).collect();
    format!("CREATE INDEX {} ON {} ({})", quoted(name), quoted(table), columns.join(", "))
}

/// The names of the columns of `table`; none, if it does not exist.
pub(crate) fn columns(db: &mut dyn Db, table: &str) -> Result<Vec<String>, Cause> {
    let select = db.dialect().columns;
    texts(db, select, &[table.into()])
}

/// The one column, as text.
pub(crate) fn texts(db: &mut dyn Db, sql: &str, params: &[Cell]) -> Result<Vec<String>, Cause> {
    Ok(select(db, sql, params)?.iter().map(|[text]| text.as_str().to_owned()).collect())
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
