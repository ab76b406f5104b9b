//! The views that users have made of Carbon's tables.

use std::collections::HashSet;

use carbon_table::{Cell, ColumnType, Names, snake_case};

use crate::{
    db::{self, Db, quoted},
    error::Cause,
    schema::catalog::{self, ColumnInfo, TableInfo},
};

/// An integer beyond an `i64` is taken to be a `u64`, which SQLite keeps as text of this width.
const UNTYPED: ColumnType = ColumnType::Decimal(20);

/// The API's own fields.
const RESERVED: [&str; 4] =
    ["carbonStatus", "carbonPosition", "carbonTransaction", "carbonAccount"];

/// A database's views, but for those that Carbon made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Views {
    /// Those that can be queried. A name of anything but letters, digits and underscores is given
    /// in snake case, and so is a column's.
    pub readable: Vec<TableInfo>,
    /// For each of the others, its name and what is wrong with it.
    pub problems: Vec<String>,
}

pub(crate) fn read(db: &mut dyn Db) -> Result<Views, Cause> {
    let ours: HashSet<_> = catalog::own_views(db)?.into_iter().collect();
    let mut names = Names::default();
    for field in RESERVED {
        names.insert(None, field.to_lowercase());
    }
    for table in db::texts(db, "SELECT name FROM carbon_tables", &[])? {
        names.insert(None, table);
    }
    let mut views = Views::default();
    let listed = db.dialect().views;
    for view in db::texts(db, listed, &[])?.iter().filter(|it| !ours.contains(*it)) {
        let typed_columns = db.dialect().typed_columns;
        // SQLite keeps a view whose table was dropped, and fails only here.
        match db::select(db, typed_columns, &[view.into()]) {
            Ok(columns) => views.readable.push(describe(view, &mut names, &columns)),
            Err(cause @ (Cause::Passing(_) | Cause::TimedOut(_))) => return Err(cause),
            Err(cause) => views.problems.push(format!("{view}: {cause}")),
        }
    }
    Ok(views)
}

fn describe(view: &str, table_names: &mut Names, typed_columns: &[[Cell; 2]]) -> TableInfo {
    let mut names = Names::default();
    let mut columns = Vec::new();
    let mut selected = Vec::new();
    for [column, declared] in typed_columns {
        let column = column.as_str();
        let name = plain_name(column, &mut names);
        let known = type_of(declared.as_str());
        let (ty, value) = match known {
            Known::As(ty) => (ty, quoted(column)),
            Known::Cast(ty, to) => (ty, format!("CAST({} AS {to})", quoted(column))),
            Known::ByEachValue => (UNTYPED, quoted(column)),
        };
        selected.push(format!("{value} AS {}", quoted(&name)));
        let is_typed = !matches!(known, Known::ByEachValue);
        columns.push(ColumnInfo { name, ty, decimals: None, is_typed, identity: String::new() });
    }
    TableInfo {
        name: plain_name(view, table_names),
        columns,
        key_length: 0,
        rows: format!("(SELECT {} FROM {}) AS served", selected.join(", "), quoted(view)),
    }
}

fn plain_name(name: &str, names: &mut Names) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    let wanted = if is_plain { name.to_owned() } else { snake_case(name) };
    let is_taken = names.is_taken(&wanted.to_lowercase());
    names.assign(name, &if is_taken { format!("{wanted}_view") } else { wanted }, None)
}

/// How a column's type is known.
#[derive(Clone, Copy)]
enum Known {
    As(ColumnType),
    /// Once it is cast to this SQL type.
    Cast(ColumnType, &'static str),
    /// It is an expression in SQLite, or a number that may have a fraction.
    ByEachValue,
}

/// `declared` is SQLite's name for a type, or PostgreSQL's.
fn type_of(declared: &str) -> Known {
    match declared {
        "" | "BLOB" | "NUM" | "numeric" => Known::ByEachValue,
        "INTEGER" | "INT" | "BIGINT" | "int8" => Known::As(ColumnType::Integer),
        "int2" | "int4" => Known::Cast(ColumnType::Integer, "BIGINT"),
        "REAL" | "float8" => Known::As(ColumnType::Float),
        "float4" => Known::Cast(ColumnType::Float, "DOUBLE PRECISION"),
        "TEXT" | "text" => Known::As(ColumnType::Text),
        "bool" => Known::As(ColumnType::Bool),
        "bytea" => Known::As(ColumnType::Bytes),
        "json" | "jsonb" => Known::Cast(ColumnType::Json, "JSONB"),
        _ => Known::Cast(ColumnType::Text, "TEXT"),
    }
}
