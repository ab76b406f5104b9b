//! Totals of all the rows that a query takes, whatever its page.

use carbon_table::Cell;

use crate::{
    counts::chunk::Chunks,
    db::{self, Db, Sql, quoted},
    error::Cause,
    query::select::Select,
    rollups::{
        record::Record,
        totals::{Ranked, Total},
    },
    schema::format,
};

/// The totals of one column. Each is null if every value is.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The sum, which is exact unless the column holds floats.
    pub sum: Cell,
    /// The least value.
    pub min: Cell,
    /// The greatest value.
    pub max: Cell,
}

struct Running {
    sum: Total,
    sum_of_floats: Option<f64>,
    min: Total,
    max: Total,
}

/// With no filter it reads stored counts, where there are any.
pub(super) fn count(db: &mut dyn Db, select: &Select) -> Result<u64, Cause> {
    let table = select.table();
    let format = format::version(db)?.ok_or(Cause::Foreign)?;
    if select.takes_every_row() && table.is_by_slot() {
        let chunks = Chunks::load(db, format, Some(&table.name))?.complete(db, table)?;
        return Ok(chunks.iter().flat_map(|chunk| &chunk.kinds).map(|kind| kind.served).sum());
    }
    if select.takes_every_row()
        && format > 1
        && let Some(record) = Record::all(db)?.iter().find(|it| it.rollup.name == table.name)
    {
        return Ok(record.groups);
    }
    let Sql { text, params } = select.all_rows(db.dialect())?;
    let count = db::select(db, &format!("SELECT count(*) {text}"), &params)?.pop();
    Ok(count.and_then(|[count]| count.number()).unwrap_or(0))
}

/// Adds up in Rust, since SQLite has no integer wider than 64 bits.
pub(super) fn summarise(
    db: &mut dyn Db,
    select: &Select,
    names: &[String],
) -> Result<Vec<Summary>, Cause> {
    let table = select.table();
    let mut columns = Vec::new();
    for name in names {
        let column = &table.columns[table.position(name)?];
        if !column.holds_numbers() {
            return Err(Cause::Refused(format!("{name:?} holds no numbers")));
        }
        columns.push(column);
    }
    if columns.is_empty() {
        return Ok(Vec::new());
    }
    let mut totals = Vec::from_iter(columns.iter().map(|_| Running::new()));
    let selected = Vec::from_iter(names.iter().map(|name| quoted(name))).join(", ");
    let Sql { text, params } = select.all_rows(db.dialect())?;
    db.for_each_row(&format!("SELECT {selected} {text}"), &params, &mut |row| {
        for ((mut cell, column), total) in row.into_iter().zip(&columns).zip(&mut totals) {
            column.restore(&mut cell);
            total.add(&cell);
        }
        Ok(())
    })?;
    Ok(totals.iter().map(Running::summary).collect())
}

impl Running {
    fn new() -> Self {
        Self {
            sum: Total::sum_of(&Cell::Null),
            sum_of_floats: None,
            min: Total::Lowest(None),
            max: Total::Highest(None),
        }
    }

    fn add(&mut self, cell: &Cell) {
        match cell {
            Cell::Float(number) => *self.sum_of_floats.get_or_insert(0.0) += number,
            _ => self.sum.add(Total::sum_of(cell)),
        }
        self.min.add(Total::Lowest(Ranked::by_value(cell)));
        self.max.add(Total::Highest(Ranked::by_value(cell)));
    }

    fn summary(&self) -> Summary {
        Summary {
            sum: self.sum_of_floats.map_or_else(|| self.sum.cell(), Cell::Float),
            min: self.min.cell(),
            max: self.max.cell(),
        }
    }
}
