//! A SQLite file.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use rusqlite::{
    CachedStatement, Connection, OpenFlags, params_from_iter,
    types::{Assign, Null, ToSql, ValueRef},
};

use super::{Access, Db, Dialect, placeholders};
use crate::{Cell, ColumnType, error::Cause, schema::Bound};

/// How long to wait for another process's commit.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// A statement or two for each table of many programs.
const CACHED_STATEMENTS: usize = 4_096;
const STEPS_BETWEEN_CLOCK_CHECKS: i32 = 10_000;

static DIALECT: Dialect = Dialect {
    begin_write: "BEGIN IMMEDIATE",
    begin_read: "BEGIN",
    lock_schema: "",
    evict: None,
    relations: "SELECT name FROM sqlite_schema",
    columns: "SELECT name FROM pragma_table_info($1)",
    each_of_list: "SELECT value FROM json_each($1)",
    create_view: "CREATE VIEW IF NOT EXISTS",
    explain: "EXPLAIN QUERY PLAN",
    loses_connections: false,
    type_name: |ty| match ty {
        ColumnType::Bool | ColumnType::Integer => "INTEGER",
        // Any numeric type would turn long digits into a float.
        ColumnType::Decimal(_) => "",
        ColumnType::Float => "REAL",
        ColumnType::Text | ColumnType::Json => "TEXT",
        ColumnType::Bytes => "BLOB",
    },
    for_column: |cell, ty| padded(&cell, ty).map_or(cell, Cell::Text),
};

pub(super) struct Sqlite(Connection);

impl Sqlite {
    pub(super) fn connect(path: &Path, access: Access) -> Result<Self, Cause> {
        let create = match access {
            Access::Create => OpenFlags::SQLITE_OPEN_CREATE,
            _ if path.exists() => OpenFlags::empty(),
            _ => return Err(Cause::Absent),
        };
        // Through `.`, so that SQLite takes `:memory:` and `file:…` for the file names they are.
        let connection = Connection::open_with_flags(
            Path::new(".").join(path),
            create | OpenFlags::SQLITE_OPEN_READ_WRITE,
        )?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        let mut db = Self(connection);
        // Before anything is changed, so that a newer format is left alone.
        crate::format::version(&mut db)?;
        db.batch(match access {
            Access::Read => "PRAGMA query_only = ON",
            // A power cut may then cost the last commits, but whole: rows and checkpoint stay in step.
            _ => "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
        })?;
        Ok(db)
    }

    /// SQLite numbers named parameters as it meets them, whatever their names.
    fn bound(&self, sql: &str, params: &[Cell]) -> Result<CachedStatement<'_>, Cause> {
        let mut statement = self.0.prepare_cached(sql)?;
        for at in 1..=statement.parameter_count() {
            let number = statement
                .parameter_name(at)
                .and_then(|name| name.strip_prefix('$')?.parse::<usize>().ok());
            let cell = number.and_then(|number| params.get(number.checked_sub(1)?));
            let cell = cell.ok_or_else(|| {
                Cause::Refused(format!(
                    "a parameter is not one of $1 to ${} in {sql:?}",
                    params.len()
                ))
            })?;
            statement.raw_bind_parameter(at, Typed(cell, ColumnType::Text))?;
        }
        Ok(statement)
    }
}

impl Db for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn batch(&mut self, sql: &str) -> Result<(), Cause> {
        Ok(self.0.execute_batch(sql)?)
    }

    fn execute(&mut self, sql: &str, params: &[Cell]) -> Result<u64, Cause> {
        Ok(self.bound(sql, params)?.raw_execute()? as u64)
    }

    fn query(&mut self, sql: &str, params: &[Cell]) -> Result<Vec<Vec<Cell>>, Cause> {
        let cell = |value: ValueRef| match value {
            ValueRef::Null => Cell::Null,
            ValueRef::Integer(number) => Cell::Integer(number),
            ValueRef::Real(number) => Cell::Float(number),
            ValueRef::Text(text) => Cell::text(String::from_utf8_lossy(text)),
            ValueRef::Blob(bytes) => Cell::Bytes(bytes.into()),
        };
        let mut statement = self.bound(sql, params)?;
        let row = |row: &rusqlite::Row| {
            (0..row.as_ref().column_count()).map(|at| row.get_ref(at).map(cell)).collect()
        };
        Ok(statement.raw_query().mapped(row).collect::<Result<_, _>>()?)
    }

    fn upsert(&mut self, table: &Bound, rows: &[&[Cell]]) -> Result<u64, Cause> {
        let values = format!("VALUES ({})", placeholders(table.columns.len()));
        let (mut statement, mut written) = (self.0.prepare_cached(&table.upsert_sql(&values))?, 0);
        for row in rows {
            let values =
                row.iter().zip(&table.table.columns).map(|(cell, column)| Typed(cell, column.ty));
            written += statement.execute(params_from_iter(values))? as u64;
        }
        Ok(written)
    }

    fn limit_time(&mut self, limit: Duration) -> Result<(), Cause> {
        let started = Instant::now();
        Ok(self.0.progress_handler(
            STEPS_BETWEEN_CLOCK_CHECKS,
            Some(move || started.elapsed() > limit),
        )?)
    }
}

/// A wide integer's text, which sorts rightly.
fn padded(cell: &Cell, ty: ColumnType) -> Option<String> {
    let (Cell::Decimal(number), ColumnType::Decimal(width)) = (cell, ty) else { return None };
    let (sign, digits) = number.strip_prefix('-').map_or(("", &**number), |digits| ("-", digits));
    Some(format!("{sign}{digits:0>width$}"))
}

struct Typed<'a>(&'a Cell, ColumnType);

impl ToSql for Typed<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        if let Some(text) = padded(self.0, self.1) {
            return text.to_sql(parameter);
        }
        match self.0 {
            Cell::Null => Null.to_sql(parameter),
            Cell::Integer(number) => number.to_sql(parameter),
            // SQLite would store it as NULL.
            Cell::Float(number) if number.is_nan() => "NaN".to_sql(parameter),
            Cell::Float(number) => number.to_sql(parameter),
            Cell::Text(text) | Cell::Decimal(text) => text.to_sql(parameter),
            Cell::Bytes(bytes) => bytes.to_sql(parameter),
        }
    }
}
