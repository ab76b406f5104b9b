//! One page of a table: filters, an order, and a place to go on from.

use std::sync::Arc;

use super::{ColumnInfo, TableInfo};
use crate::{
    Cell, ColumnType,
    db::{Db, Dialect, quoted},
    error::Cause,
};

/// A query. Rows come in the order of one column, if given, and then of the key. Nulls are highest.
#[derive(Debug, Clone)]
pub struct Select {
    table: Arc<TableInfo>,
    filters: Vec<(String, Comparison)>,
    order_by: Option<String>,
    is_descending: bool,
    after: Option<String>,
    limit: usize,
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

/// Some rows.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Page {
    /// Each has a cell for each of the table's columns.
    pub rows: Vec<Vec<Cell>>,
    /// What to give [`Select::after`], if there are more.
    pub next: Option<String>,
}

/// Values go only into parameters, and names come only from the catalog.
struct Params(&'static Dialect, Vec<Cell>);

impl Params {
    fn add(&mut self, cell: &Cell, column: &ColumnInfo) -> String {
        self.1.push((self.0.for_column)(cell.clone(), column.ty));
        format!("${}", self.1.len())
    }
}

impl Select {
    /// The first `limit` rows of `table`.
    pub fn new(table: Arc<TableInfo>, limit: usize) -> Self {
        Self {
            table,
            filters: Vec::new(),
            order_by: None,
            is_descending: false,
            after: None,
            limit: limit.clamp(1, 1 << 30),
        }
    }

    /// Takes only the rows whose `column` meets `comparison`.
    #[must_use]
    pub fn filter(mut self, column: &str, comparison: Comparison) -> Self {
        self.filters.push((column.into(), comparison));
        self
    }

    /// Orders by `column` first.
    #[must_use]
    pub fn order_by(self, column: &str) -> Self {
        Self { order_by: Some(column.into()), ..self }
    }

    /// Reverses the order.
    #[must_use]
    pub fn descending(self) -> Self {
        Self { is_descending: true, ..self }
    }

    /// Goes on after a page of the same query.
    #[must_use]
    pub fn after(self, next: &str) -> Self {
        Self { after: Some(next.into()), ..self }
    }

    pub(super) fn run(&self, db: &mut dyn Db) -> Result<Page, Cause> {
        let (sql, params) = self.sql(db.dialect())?;
        let mut rows = db.query(&sql, &params)?;
        let has_more = rows.drain(self.limit.min(rows.len())..).count() > 0;
        for (cell, column) in
            rows.iter_mut().flat_map(|row| row.iter_mut().zip(&self.table.columns))
        {
            if let (Cell::Text(padded), ColumnType::Decimal(_)) = (&cell, column.ty) {
                *cell = Cell::parse_integer(padded).unwrap_or(Cell::Null);
            }
        }
        let order = self.order()?;
        let place = |last: &Vec<Cell>| {
            serde_json::to_vec(&order.iter().map(|&at| &last[at]).collect::<Vec<_>>())
        };
        let next = rows.last().filter(|_| has_more).map(place).transpose()?.map(hex::encode);
        Ok(Page { rows, next })
    }

    pub(super) fn explain(&self, db: &mut dyn Db) -> Result<String, Cause> {
        let (sql, params) = self.sql(db.dialect())?;
        let steps = db.query(&format!("{} {sql}", db.dialect().explain), &params)?;
        Ok(steps
            .iter()
            .filter_map(|step| step.last())
            .map(Cell::as_str)
            .collect::<Vec<_>>()
            .join("\n"))
    }

    fn position(&self, name: &str) -> Result<usize, Cause> {
        let position = self.table.columns.iter().position(|column| column.name == name);
        position
            .ok_or_else(|| Cause::Refused(format!("{} has no column {name:?}", self.table.name)))
    }

    /// The positions of the columns to order by. If there are more than the key's, the first may be null.
    fn order(&self) -> Result<Vec<usize>, Cause> {
        let first = self
            .order_by
            .as_deref()
            .map(|name| self.position(name))
            .transpose()?
            .filter(|&at| at > 0);
        Ok(first.into_iter().chain(0..self.table.key_length).collect())
    }

    fn sql(&self, dialect: &'static Dialect) -> Result<(String, Vec<Cell>), Cause> {
        let (mut params, columns) = (Params(dialect, Vec::new()), &self.table.columns);
        let mut conditions = vec!["TRUE".to_owned()];
        for (name, comparison) in &self.filters {
            let column = &columns[self.position(name)?];
            let mut add = |cell| params.add(cell, column);
            let test = match comparison {
                Comparison::Eq(cell) => format!("= {}", add(cell)),
                Comparison::Ne(cell) => format!("<> {}", add(cell)),
                Comparison::Gt(cell) => format!("> {}", add(cell)),
                Comparison::Gte(cell) => format!(">= {}", add(cell)),
                Comparison::Lt(cell) => format!("< {}", add(cell)),
                Comparison::Lte(cell) => format!("<= {}", add(cell)),
                Comparison::In(cells) if cells.is_empty() => "IN (NULL)".into(),
                Comparison::In(cells) => {
                    format!("IN ({})", cells.iter().map(add).collect::<Vec<_>>().join(", "))
                }
                Comparison::IsNull(is_null) => {
                    format!("IS {}NULL", if *is_null { "" } else { "NOT " })
                }
            };
            conditions.push(format!("{} {test}", quoted(&column.name)));
        }
        let order: Vec<_> = self.order()?.into_iter().map(|at| &columns[at]).collect();
        conditions.extend(
            self.after
                .as_deref()
                .map(|after| self.beyond(after, &order, &mut params))
                .transpose()?,
        );

        let (way, nulls) =
            if self.is_descending { ("DESC", " NULLS FIRST") } else { ("ASC", " NULLS LAST") };
        let nullable = order.len() - self.table.key_length;
        let order = order.iter().enumerate().map(|(at, it)| {
            format!("{} {way}{}", quoted(&it.name), if at < nullable { nulls } else { "" })
        });
        let sql = format!(
            "SELECT {} FROM {} WHERE {} ORDER BY {} LIMIT {}",
            columns.iter().map(|column| quoted(&column.name)).collect::<Vec<_>>().join(", "),
            quoted(&self.table.read_from),
            conditions.join(" AND "),
            order.collect::<Vec<_>>().join(", "),
            self.limit + 1,
        );
        Ok((sql, params.1))
    }

    /// The condition for rows that come after the place `after`.
    fn beyond(
        &self,
        after: &str,
        order: &[&ColumnInfo],
        params: &mut Params,
    ) -> Result<String, Cause> {
        let place = hex::decode(after)
            .ok()
            .and_then(|json| serde_json::from_slice::<Vec<Cell>>(&json).ok());
        let place = place.filter(|it| it.len() == order.len() && !it.is_empty());
        let place = place
            .ok_or_else(|| Cause::Refused("`after` is not from a page of this query".into()))?;
        let sign = if self.is_descending { "<" } else { ">" };
        let mut past = |skip: usize| {
            let (names, values): (Vec<_>, Vec<_>) = order
                .iter()
                .zip(&place)
                .skip(skip)
                .map(|(it, cell)| (quoted(&it.name), params.add(cell, it)))
                .unzip();
            format!("({}) {sign} ({})", names.join(", "), values.join(", "))
        };
        let first = quoted(&order[0].name);
        Ok(match (order.len() > self.table.key_length, &place[0], self.is_descending) {
            (true, Cell::Null, false) => format!("{first} IS NULL AND {}", past(1)),
            (true, Cell::Null, true) => format!("({first} IS NOT NULL OR {})", past(1)),
            (true, _, false) => format!("({first} IS NULL OR {})", past(0)),
            _ => past(0),
        })
    }
}
