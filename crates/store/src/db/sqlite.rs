//! A SQLite file.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use carbon_table::{Cell, ColumnType};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{
    CachedStatement, Connection, ErrorCode, OpenFlags, params_from_iter,
    types::{Assign, Null, ToSql, ValueRef},
};

use super::{Access, Db, Dialect, Patience, RowTaker, create_index_sql, placeholders};
use crate::{db::Bound, error::Cause};

/// How long to wait for another process's commit.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
/// A statement or two for each table of many programs.
const CACHED_STATEMENTS: usize = 4_096;
const STEPS_BETWEEN_CLOCK_CHECKS: i32 = 10_000;

static DIALECT: Dialect = Dialect {
    find_schema: "",
    lock_schema: "",
    before_writing: Some("PRAGMA journal_mode = WAL"),
    evict: None,
    for_update: "",
    relations: "SELECT name FROM sqlite_schema",
    columns: "SELECT name FROM pragma_table_info($1)",
    all_columns: "SELECT ours.name, part.name FROM carbon_tables AS ours, pragma_table_info(ours.name) AS part",
    views: "SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY name",
    typed_columns: "SELECT name, type FROM pragma_table_info($1) ORDER BY cid",
    each_of_list: "SELECT value FROM json_each($1)",
    create_view: "CREATE VIEW IF NOT EXISTS",
    // `pow` is not in every build of SQLite that will read the view.
    in_whole_tokens: |amount, decimals| {
        format!("CAST({amount} AS REAL) / CAST('1e' || {decimals} AS REAL)")
    },
    explain: "EXPLAIN QUERY PLAN",
    few_are_read: "unlikely",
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

pub(super) struct Sqlite {
    connection: Connection,
    patience: Patience,
    /// Set if the file is read with no locks.
    unlocked: Option<UnlockedFile>,
}

/// Locking a file in WAL mode takes two more beside it, which exist only while it is open. A user who
/// may not create them reads without locks, and checks afterwards that no writer changed the file.
struct UnlockedFile {
    path: PathBuf,
    modified: Option<SystemTime>,
}

impl Sqlite {
    pub(super) fn connect(path: &Path, access: Access, patience: Patience) -> Result<Self, Cause> {
        let create = match access {
            Access::Create => OpenFlags::SQLITE_OPEN_CREATE,
            _ if path.exists() => OpenFlags::empty(),
            _ => return Err(Cause::Absent),
        };
        // Through `.`, so that SQLite takes `:memory:` and `file:…` for the file names they are.
        let path = Path::new(".").join(path);
        let flags = create | OpenFlags::SQLITE_OPEN_READ_WRITE;
        let mut db = Self::new(Connection::open_with_flags(&path, flags)?, patience)?;
        match db.query("SELECT count(*) FROM sqlite_schema", &[]) {
            Err(cause) if access == Access::Read && may_not_lock(&cause) && !has_a_log(&path) => {
                return Self::without_locks(path, db.patience);
            }
            tables => tables?,
        };
        db.batch(match access {
            Access::Read => "PRAGMA query_only = ON",
            // A power cut may then cost the last commits, but whole: rows and checkpoint stay in step.
            _ => "PRAGMA synchronous = NORMAL",
        })?;
        Ok(db)
    }

    fn new(connection: Connection, patience: Patience) -> Result<Self, Cause> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        Ok(Self { connection, patience, unlocked: None })
    }

    fn without_locks(path: PathBuf, patience: Patience) -> Result<Self, Cause> {
        let modified = modified(&path);
        let name = percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(format!("file:{name}?immutable=1"), flags)?;
        Ok(Self {
            unlocked: Some(UnlockedFile { path, modified }),
            ..Self::new(connection, patience)?
        })
    }

    /// Makes statements fail once they are abandoned, or after `limit`.
    fn interrupt_after(&mut self, limit: Duration) -> Result<(), Cause> {
        let started = Instant::now();
        let abandoned = self.patience.abandoned.clone();
        let is_over = move || abandoned.is_cancelled() || started.elapsed() > limit;
        Ok(self.connection.progress_handler(STEPS_BETWEEN_CLOCK_CHECKS, Some(is_over))?)
    }

    /// SQLite numbers named parameters as it meets them, whatever their names.
    fn bound(&self, sql: &str, params: &[Cell]) -> Result<CachedStatement<'_>, Cause> {
        let mut statement = self.connection.prepare_cached(sql)?;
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

    fn set_patience(&mut self, patience: Patience) {
        self.patience = patience;
    }

    fn is_spent(&self) -> bool {
        self.unlocked.is_some()
    }

    fn begin(&mut self, access: Access) -> Result<(), Cause> {
        self.interrupt_after(Duration::MAX)?;
        self.batch(if access == Access::Read { "BEGIN" } else { "BEGIN IMMEDIATE" })
    }

    fn commit(&mut self) -> Result<(), Cause> {
        if self.unlocked.as_ref().is_some_and(|file| file.modified != modified(&file.path)) {
            return Err(Cause::Passing("a writer changed the file meanwhile; ask again".into()));
        }
        self.batch("COMMIT")
    }

    fn rollback(&mut self) -> Result<(), Cause> {
        self.connection.progress_handler(0, None::<fn() -> bool>)?;
        self.batch("ROLLBACK")
    }

    fn limit_time(&mut self, limit: Duration) -> Result<(), Cause> {
        self.interrupt_after(limit)
    }

    fn allow_long_statements(&mut self) -> Result<(), Cause> {
        self.interrupt_after(Duration::MAX)
    }

    fn batch(&mut self, sql: &str) -> Result<(), Cause> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn execute(&mut self, sql: &str, params: &[Cell]) -> Result<u64, Cause> {
        Ok(self.bound(sql, params)?.raw_execute()? as u64)
    }

    fn for_each_row(&mut self, sql: &str, params: &[Cell], take: RowTaker) -> Result<(), Cause> {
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
        statement.raw_query().mapped(row).try_for_each(|row| take(row?))
    }

    fn upsert(&mut self, table: &Bound, rows: &[&[Cell]]) -> Result<u64, Cause> {
        let values = format!("VALUES ({})", placeholders(table.columns.len()));
        let mut statement = self.connection.prepare_cached(&table.upsert_sql(&values))?;
        let mut written = 0;
        for row in rows {
            let values =
                row.iter().zip(&table.table.columns).map(|(cell, column)| Typed(cell, column.ty));
            written += statement.execute(params_from_iter(values))? as u64;
        }
        Ok(written)
    }

    fn create_index(&mut self, name: &str, table: &str, columns: &[String]) -> Result<(), Cause> {
        self.batch(&create_index_sql(name, table, columns))
    }
}

fn may_not_lock(cause: &Cause) -> bool {
    let Cause::Sqlite(error) = cause else { return false };
    matches!(error.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
}

/// Whether there may be commits that are not yet in the file itself.
fn has_a_log(path: &Path) -> bool {
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    std::fs::metadata(log).is_ok_and(|log| log.len() > 0)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|file| file.modified()).ok()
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
