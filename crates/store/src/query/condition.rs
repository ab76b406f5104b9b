//! Which rows a query takes, and that as SQL.

use carbon_table::Cell;

use crate::{
    db::{Dialect, quoted},
    error::Cause,
    schema::catalog::{ColumnInfo, TableInfo},
};

/// What a row must meet.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Condition {
    /// The column of this name meets the comparison.
    Column(String, Comparison),
    /// Each of these holds.
    All(Vec<Self>),
    /// At least one of these holds.
    Any(Vec<Self>),
    /// This does not hold, as a comparison with a null does not.
    Not(Box<Self>),
}

/// What a column's value must be.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is the SQL operator of its name")]
pub enum Comparison {
    Eq(Cell),
    Ne(Cell),
    Gt(Cell),
    Gte(Cell),
    Lt(Cell),
    Lte(Cell),
    In(Vec<Cell>),
    IsNull(bool),
}

/// Values go only into parameters, and names come only from the catalog.
pub(super) struct Params {
    dialect: &'static Dialect,
    pub(super) cells: Vec<Cell>,
}

impl Condition {
    pub(super) fn sql(&self, table: &TableInfo, params: &mut Params) -> Result<String, Cause> {
        let mut joined = |parts: &[Self], by: &str| {
            let parts = parts.iter().map(|part| part.sql(table, params));
            Ok(format!("({})", parts.collect::<Result<Vec<_>, Cause>>()?.join(by)))
        };
        match self {
            Self::All(parts) if parts.is_empty() => Ok("TRUE".into()),
            Self::Any(parts) if parts.is_empty() => Ok("FALSE".into()),
            Self::All(parts) => joined(parts, " AND "),
            Self::Any(parts) => joined(parts, " OR "),
            Self::Not(part) => Ok(format!("(({}) IS NOT TRUE)", part.sql(table, params)?)),
            Self::Column(name, comparison) => {
                let column = &table.columns[table.position(name)?];
                Ok(format!("{} {}", quoted(name), comparison.sql(column, params)))
            }
        }
    }
}

impl Comparison {
    fn sql(&self, column: &ColumnInfo, params: &mut Params) -> String {
        let mut add = |cell| params.add(cell, column);
        match self {
            Self::Eq(cell) => format!("= {}", add(cell)),
            Self::Ne(cell) => format!("<> {}", add(cell)),
            Self::Gt(cell) => format!("> {}", add(cell)),
            Self::Gte(cell) => format!(">= {}", add(cell)),
            Self::Lt(cell) => format!("< {}", add(cell)),
            Self::Lte(cell) => format!("<= {}", add(cell)),
            Self::In(cells) if cells.is_empty() => "IN (NULL)".into(),
            Self::In(cells) => format!("IN ({})", Vec::from_iter(cells.iter().map(add)).join(", ")),
            Self::IsNull(true) => "IS NULL".into(),
            Self::IsNull(false) => "IS NOT NULL".into(),
        }
    }
}

impl Params {
    pub(super) fn new(dialect: &'static Dialect) -> Self {
        Self { dialect, cells: Vec::new() }
    }

    /// Returns its placeholder.
    pub(super) fn add(&mut self, cell: &Cell, column: &ColumnInfo) -> String {
        self.cells.push((self.dialect.for_column)(cell.clone(), column.ty));
        format!("${}", self.cells.len())
    }
}
