//! One page of a table: filters, an order, and a place to go on from.

use std::sync::Arc;

use carbon_table::Cell;

use crate::{
    db::{Db, Dialect, Sql, quoted},
    error::Cause,
    query::condition::{Comparison, Condition, Params},
    schema::catalog::TableInfo,
};

/// A query. Rows come in the order of one column, if given, and then of the key. Nulls are highest.
#[derive(Debug, Clone)]
pub struct Select {
    table: Arc<TableInfo>,
    conditions: Vec<Condition>,
    order_by: Option<String>,
    is_descending: bool,
    after: Option<String>,
    limit: usize,
    only: Option<Vec<String>>,
    max_bytes: usize,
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

/// Rows with a null in the ordering column are read apart from the others. One statement for both
/// could not use an index.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Part {
    /// The order is the key's, so there are no nulls.
    All,
    Values,
    Nulls,
}

impl Select {
    /// The first `limit` rows of `table`.
    pub fn new(table: Arc<TableInfo>, limit: usize) -> Self {
        Self {
            table,
            conditions: Vec::new(),
            order_by: None,
            is_descending: false,
            after: None,
            limit: limit.clamp(1, 1 << 30),
            only: None,
            max_bytes: usize::MAX,
        }
    }

    /// Takes only the rows whose `column` meets `comparison`.
    #[must_use]
    pub fn filter(self, column: &str, comparison: Comparison) -> Self {
        self.when(Condition::Column(column.into(), comparison))
    }

    /// Takes only the rows that meet `condition`.
    #[must_use]
    pub fn when(mut self, condition: Condition) -> Self {
        self.conditions.push(condition);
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

    /// Reads only these columns and those of the order. The others' cells are null.
    #[must_use]
    pub fn only(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { only: Some(columns.into_iter().map(Into::into).collect()), ..self }
    }

    /// Fails as soon as the rows take more memory than this.
    #[must_use]
    pub fn max_bytes(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// The table that it reads.
    pub fn table(&self) -> &TableInfo {
        &self.table
    }

    pub(super) fn takes_every_row(&self) -> bool {
        self.conditions.is_empty()
    }

    /// From `FROM` on, the query of all the rows that it takes, in no order.
    pub(super) fn all_rows(&self, dialect: &'static Dialect) -> Result<Sql, Cause> {
        let mut params = Params::new(dialect);
        let condition = Condition::All(self.conditions.clone()).sql(&self.table, &mut params)?;
        Ok(Sql {
            text: format!("FROM {} WHERE {condition}", self.table.rows),
            params: params.cells,
        })
    }

    pub(super) fn run(&self, db: &mut dyn Db) -> Result<Page, Cause> {
        let mut rows = Vec::new();
        let mut bytes = 0;
        let passed = self.rows_passed()?;
        for Sql { text, params } in self.statements(db.dialect())? {
            // One more than the page shows whether another follows.
            let wanted = self.limit + 1 - rows.len();
            if wanted == 0 {
                break;
            }
            let select = format!("{text} LIMIT {wanted} OFFSET {passed}");
            db.for_each_row(&select, &params, &mut |row| {
                bytes += if rows.len() < self.limit { memory_of(&row) } else { 0 };
                if bytes > self.max_bytes {
                    return Err(Cause::Refused(format!(
                        "the rows are over the limit of bytes, {}; ask for fewer rows or columns",
                        self.max_bytes
                    )));
                }
                rows.push(row);
                Ok(())
            })?;
        }
        let has_more = rows.drain(self.limit.min(rows.len())..).count() > 0;
        for (cell, column) in
            rows.iter_mut().flat_map(|row| row.iter_mut().zip(&self.table.columns))
        {
            column.restore(cell);
        }
        let order = self.order()?;
        let place = |last: &Vec<Cell>| match self.table.is_a_view() {
            true => serde_json::to_vec(&[Cell::from(passed + self.limit as u64)]),
            false => serde_json::to_vec(&Vec::from_iter(order.iter().map(|&at| &last[at]))),
        };
        let next = rows.last().filter(|_| has_more).map(place).transpose()?.map(hex::encode);
        Ok(Page { rows, next })
    }

    pub(super) fn explain(&self, db: &mut dyn Db) -> Result<String, Cause> {
        let mut steps = Vec::new();
        for Sql { text, params } in self.statements(db.dialect())? {
            let explain = format!("{} {text} LIMIT {}", db.dialect().explain, self.limit + 1);
            steps
                .extend(db.query(&explain, &params)?.into_iter().filter_map(|mut step| step.pop()));
        }
        Ok(steps.iter().map(Cell::as_str).collect::<Vec<_>>().join("\n"))
    }

    /// The positions of the columns to order by. If there are more than the key's, the first may be null.
    fn order(&self) -> Result<Vec<usize>, Cause> {
        let first = self
            .order_by
            .as_deref()
            .map(|name| self.table.position(name))
            .transpose()?
            .filter(|&at| at > 0);
        Ok(first.into_iter().chain(0..self.table.key_length).collect())
    }

    /// The statements to run in turn until the page is full, each without its `LIMIT`.
    fn statements(&self, dialect: &'static Dialect) -> Result<Vec<Sql>, Cause> {
        if self.table.is_a_view() {
            return Ok(vec![self.statement_of_a_view(dialect)?]);
        }
        let order = self.order()?;
        let parts: &[Part] = match (order.len() > self.table.key_length, self.is_descending) {
            (false, _) => &[Part::All],
            (true, false) => &[Part::Values, Part::Nulls],
            (true, true) => &[Part::Nulls, Part::Values],
        };
        let mut place = self.place(order.len())?;
        let part_of_the_place = place.as_ref().map(|place| match (parts, place.first()) {
            ([Part::All], _) => Part::All,
            (_, Some(Cell::Null)) => Part::Nulls,
            _ => Part::Values,
        });
        let is_read_already = |part: &&Part| part_of_the_place.is_some_and(|it| it != **part);
        let remaining = parts.iter().skip_while(is_read_already);
        remaining.map(|&part| self.statement(dialect, part, place.take())).collect()
    }

    /// The ordering values of the last page's last row.
    fn place(&self, length: usize) -> Result<Option<Vec<Cell>>, Cause> {
        let Some(after) = &self.after else { return Ok(None) };
        let json = hex::decode(after).unwrap_or_default();
        match serde_json::from_slice::<Vec<Cell>>(&json) {
            Ok(place) if place.len() == length && length > 0 => Ok(Some(place)),
            _ => Err(Cause::Refused("`after` is not from a page of this query".into())),
        }
    }

    fn statement(
        &self,
        dialect: &'static Dialect,
        part: Part,
        mut after: Option<Vec<Cell>>,
    ) -> Result<Sql, Cause> {
        let mut params = Params::new(dialect);
        let wanted = Condition::All(self.conditions.clone());
        let mut conditions = vec![wanted.sql(&self.table, &mut params)?];
        let mut order: Vec<_> =
            self.order()?.into_iter().map(|at| &self.table.columns[at]).collect();
        let selected = self.table.columns.iter().map(|column| {
            let is_wanted = self.only.as_ref().is_none_or(|only| only.contains(&column.name));
            if is_wanted || order.contains(&column) { quoted(&column.name) } else { "NULL".into() }
        });
        let selected = Vec::from_iter(selected).join(", ");
        if part == Part::Nulls {
            conditions.push(format!("{} IS NULL", quoted(&order.remove(0).name)));
            after = after.map(|place| place[1..].to_vec());
        }
        let names: Vec<_> = order.iter().map(|column| quoted(&column.name)).collect();
        let (way, beyond) = if self.is_descending { ("DESC", "<") } else { ("ASC", ">") };
        let place = after.map(|place| {
            let values = place.iter().zip(&order).map(|(cell, column)| params.add(cell, column));
            Vec::from_iter(values)
        });
        if part == Part::Values {
            // SQLite takes no hint on a comparison of several columns.
            let start = match &place {
                Some(values) => format!("{beyond}= {}", values[0]),
                None => "IS NOT NULL".into(),
            };
            conditions.push(format!("{}({} {start})", dialect.few_are_read, names[0]));
        }
        if let Some(values) = place {
            conditions.push(format!("({}) {beyond} ({})", names.join(", "), values.join(", ")));
        }
        let text = format!(
            "SELECT {selected} FROM {} WHERE {} ORDER BY {}",
            self.table.rows,
            conditions.join(" AND "),
            Vec::from_iter(names.iter().map(|name| format!("{name} {way}"))).join(", "),
        );
        Ok(Sql { text, params: params.cells })
    }

    /// A view has no key to go on from, so its pages are counted off.
    fn statement_of_a_view(&self, dialect: &'static Dialect) -> Result<Sql, Cause> {
        let Sql { text, params } = self.all_rows(dialect)?;
        let mut order = Vec::new();
        if self.order_by.is_some() || self.is_descending {
            let first = self.order_by.as_deref().map_or(Ok(0), |it| self.table.position(it))?;
            let way = if self.is_descending { "DESC NULLS FIRST" } else { "ASC NULLS LAST" };
            let columns = [first].into_iter().chain(0..self.table.columns.len());
            order.extend(columns.map(|at| format!("{} {way}", at + 1)));
        }
        let by = if order.is_empty() { "" } else { "ORDER BY" };
        Ok(Sql { text: format!("SELECT * {text} {by} {}", order.join(", ")), params })
    }

    /// How many of a view's rows the earlier pages had.
    fn rows_passed(&self) -> Result<u64, Cause> {
        let place = if self.table.is_a_view() { self.place(1)? } else { None };
        Ok(place.and_then(|place| place[0].number()).unwrap_or(0))
    }
}

impl Page {
    /// The memory that its rows take, as [`Select::max_bytes`] counts it.
    pub fn bytes(&self) -> usize {
        self.rows.iter().map(|row| memory_of(row)).sum()
    }
}

fn memory_of(row: &[Cell]) -> usize {
    size_of_val(row) + row.iter().map(Cell::bytes).sum::<usize>()
}
