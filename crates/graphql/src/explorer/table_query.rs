//! The filters and the order that a table's URL names.

use std::sync::Arc;

use async_graphql::Value;
use carbon_store::{
    Cell, ColumnType,
    reader::{ColumnInfo, Comparison, Select, TableInfo},
};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime};

use crate::{
    explorer::{
        cells::TIME_FORMAT,
        frame::Failure,
        parameters::{Link, Parameters},
    },
    values,
};

const MAX_FILTERS: usize = 20;

/// Each test's name in a URL, and in a form.
pub(super) const TESTS: [(&str, &str); 8] = [
    ("eq", "="),
    ("ne", "≠"),
    ("gt", ">"),
    ("gte", "≥"),
    ("lt", "<"),
    ("lte", "≤"),
    ("null", "is null"),
    ("notnull", "is not null"),
];

#[derive(Clone)]
pub(super) struct TableQuery<'a> {
    pub(super) table: &'a Arc<TableInfo>,
    pub(super) filters: Vec<Filter<'a>>,
    pub(super) sort: Option<&'a str>,
    pub(super) is_descending: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Filter<'a> {
    pub(super) column: &'a str,
    pub(super) test: &'a str,
    pub(super) value: &'a str,
}

impl<'a> TableQuery<'a> {
    /// With no order named, the newest rows come first, and a view's in its own order.
    pub(super) fn new(table: &'a Arc<TableInfo>, parameters: &'a Parameters) -> Self {
        let parts =
            parameters.all("column").zip(parameters.all("test")).zip(parameters.all("value"));
        let filters = parts.map(|((column, test), value)| Filter { column, test, value });
        let sort = parameters.get("sort");
        Self {
            table,
            filters: filters.filter(|filter| !filter.column.is_empty()).collect(),
            sort,
            is_descending: parameters.get("order") != Some("asc")
                && (sort.is_some() || !table.is_a_view()),
        }
    }

    /// The link to its first page.
    pub(super) fn link(&self) -> Link {
        let mut link = Link::to("table", &self.table.name);
        for Filter { column, test, value } in &self.filters {
            link = link.filter(column, test, value);
        }
        if let Some(column) = self.sort {
            link = link.and("sort", column);
        }
        if self.is_descending { link } else { link.and("order", "asc") }
    }

    pub(super) fn select(&self, rows: usize) -> Result<Select, Failure> {
        let mut select = self.filtered(rows)?;
        if let Some(name) = self.sort {
            select = select.order_by(&self.column(name)?.name);
        }
        Ok(if self.is_descending { select.descending() } else { select })
    }

    /// The same rows, in the order of the key.
    pub(super) fn filtered(&self, rows: usize) -> Result<Select, Failure> {
        if self.filters.len() > MAX_FILTERS {
            return Err(Failure::mistake(format!("A table takes at most {MAX_FILTERS} filters.")));
        }
        let mut select = Select::new(Arc::clone(self.table), rows);
        for filter in &self.filters {
            select = select.filter(filter.column, filter.comparison(self.column(filter.column)?)?);
        }
        Ok(select)
    }

    fn column(&self, name: &str) -> Result<&ColumnInfo, Failure> {
        let absent = || Failure::mistake(format!("{} has no column {name:?}.", self.table.name));
        self.table.column(name).ok_or_else(absent)
    }
}

impl Filter<'_> {
    fn comparison(self, column: &ColumnInfo) -> Result<Comparison, Failure> {
        let cell = || {
            self.cell(column).map_err(|cause| {
                Failure::mistake(format!(
                    "The filter on {}: {cause}. An amount is given in raw units, and a time as 2025-01-31 12:00:00.",
                    column.name
                ))
            })
        };
        Ok(match self.test {
            "eq" => Comparison::Eq(cell()?),
            "ne" => Comparison::Ne(cell()?),
            "gt" => Comparison::Gt(cell()?),
            "gte" => Comparison::Gte(cell()?),
            "lt" => Comparison::Lt(cell()?),
            "lte" => Comparison::Lte(cell()?),
            "null" => Comparison::IsNull(true),
            "notnull" => Comparison::IsNull(false),
            other => return Err(Failure::mistake(format!("There is no test {other:?}."))),
        })
    }

    fn cell(self, column: &ColumnInfo) -> Result<Cell, String> {
        let text = self.value.trim();
        let value = match column.ty {
            ColumnType::Integer if let Some(time) = unix_time(text) => time.into(),
            ColumnType::Bool | ColumnType::Float | ColumnType::Json => {
                serde_json::from_str(text).unwrap_or_else(|_| Value::from(text))
            }
            _ => text.into(),
        };
        values::input(&value, column)
    }
}

fn unix_time(text: &str) -> Option<i64> {
    let midnight = || text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN));
    let time = NaiveDateTime::parse_from_str(text, TIME_FORMAT).or_else(|_| midnight());
    Some(time.ok()?.and_utc().timestamp())
}
