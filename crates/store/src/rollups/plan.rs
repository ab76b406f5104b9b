//! A rollup beside the table that it reads: what to select, and what each row adds.

use std::{collections::HashSet, sync::Arc};

use carbon_datasets::CALL_INDEX;
use carbon_table::{Cell, Column, ColumnType, Names, Slots, TableKind, TableSchema, snake_case};
use sha2::{Digest, Sha256};

use crate::{
    db::{self, Db, quoted},
    error::Cause,
    rollups::{
        definition::{Aggregate, GroupBy, Rollup},
        totals::{Ranked, Total, Totals},
    },
    schema::catalog::{self, ColumnInfo, TableInfo},
};

/// The key of a rollup's table. What it groups by may be null, which no key may.
pub(super) const GROUP_ID: &str = "group_id";
const GROUP_HASH_BYTES: usize = 16;
/// A sum has room for as many terms as a `u64` can count.
const DIGITS_OF_A_U64: usize = 20;
/// The identities of the columns that say when a row ran, as far as its table has them.
const ORDER_OF_EXECUTION: [&str; 4] = ["slot", "tx_index", CALL_INDEX, "ordinal"];

/// Each position is that of a column among the `selected`.
pub(super) struct Plan {
    pub(super) rollup: Rollup,
    pub(super) source: TableInfo,
    /// Of the rollup's table.
    pub(super) schema: Arc<TableSchema>,
    selected: Vec<ColumnInfo>,
    /// For each of the rollup's `by`, its column.
    groups: Vec<usize>,
    /// For each of the rollup's columns, the one that it reads. A count has the slot's.
    inputs: Vec<usize>,
    /// What `first` and `last` go by.
    place: Vec<usize>,
}

/// One row of the source.
pub(super) struct SourceRow {
    pub(super) slot: u64,
    /// Its value for each of the rollup's `by`.
    pub(super) group: Vec<Cell>,
    pub(super) totals: Totals,
}

/// The columns that a plan selects, as it finds that it needs them.
struct Selection<'a> {
    source: &'a TableInfo,
    columns: Vec<ColumnInfo>,
}

impl Plan {
    /// # Errors
    ///
    /// Names the rollup, and what is wrong with it.
    pub(super) fn new(db: &mut dyn Db, rollup: &Rollup) -> Result<Self, Cause> {
        let plan = match catalog::table(db, &rollup.from)? {
            Some(source) => Self::over(source, rollup),
            None => Err(no_such_table(&rollup.from, &catalog::tables(db)?)),
        };
        plan.map_err(|mistake| refusal(rollup, &mistake))
    }

    fn over(source: TableInfo, rollup: &Rollup) -> Result<Self, String> {
        if !source.is_by_slot() {
            return Err(format!("the rows of {:?} belong to no slot", source.name));
        }
        check_names(rollup)?;
        let mut selection = Selection { source: &source, columns: Vec::new() };
        let slot = selection.add("slot")?;
        let mut columns = vec![Column::built_in(GROUP_ID, ColumnType::Text)];
        let mut add_column = |name: &str, ty| {
            columns.push(Column::new(format!("rollup {name}"), name, "rollup", ty));
        };

        let mut groups = Vec::new();
        for by in &rollup.by {
            let at = selection.add(by.source())?;
            add_column(by.name(), type_of_group(by, &selection.columns[at])?);
            groups.push(at);
        }
        let mut inputs = Vec::new();
        for column in &rollup.columns {
            let at = column.aggregate.source().map_or(Ok(slot), |name| selection.add(name))?;
            add_column(&column.name, type_of_total(&column.aggregate, &selection.columns[at])?);
            inputs.push(at);
        }
        let needs_a_place = (rollup.columns.iter())
            .any(|column| matches!(column.aggregate, Aggregate::First(_) | Aggregate::Last(_)));
        let place = if needs_a_place { selection.add_place()? } else { Vec::new() };

        let mut schema = TableSchema::of_columns(identity(&rollup.name), &rollup.name, columns, 1);
        schema.kind = TableKind::State;
        let selected = selection.columns;
        Ok(Self {
            rollup: rollup.clone(),
            source,
            schema: schema.into(),
            selected,
            groups,
            inputs,
            place,
        })
    }

    /// Gives `take` each of the source's rows in `slots`.
    pub(super) fn read(
        &self,
        db: &mut dyn Db,
        slots: Slots,
        mut take: impl FnMut(SourceRow),
    ) -> Result<(), Cause> {
        let names = Vec::from_iter(self.selected.iter().map(|column| quoted(&column.name)));
        let select = format!(
            "SELECT {} FROM {} WHERE slot BETWEEN $1 AND $2",
            names.join(", "),
            self.source.rows
        );
        db.for_each_row(
            &select,
            &[db::slot(slots.first), db::slot(slots.last)],
            &mut |mut cells| {
                cells
                    .iter_mut()
                    .zip(&self.selected)
                    .for_each(|(cell, column)| column.restore(cell));
                take(self.source_row(&cells));
                Ok(())
            },
        )
    }

    fn source_row(&self, cells: &[Cell]) -> SourceRow {
        let slot = cells[0].number().unwrap_or(0);
        let place = Vec::from_iter(self.place.iter().map(|&at| cells[at].clone()));
        let columns = self.rollup.columns.iter().zip(&self.inputs).map(|(column, &at)| {
            let cell = &cells[at];
            let placed = || Some(Ranked { place: place.clone(), value: cell.clone() });
            match column.aggregate {
                Aggregate::Count => Total::Count(1),
                Aggregate::Sum(_) => Total::sum_of(cell),
                Aggregate::Min(_) => Total::Lowest(Ranked::by_value(cell)),
                Aggregate::Max(_) => Total::Highest(Ranked::by_value(cell)),
                Aggregate::First(_) => Total::Lowest(placed()),
                Aggregate::Last(_) => Total::Highest(placed()),
            }
        });
        let group = self.rollup.by.iter().zip(&self.groups);
        SourceRow {
            slot,
            group: group.map(|(by, &at)| group_value(by, &cells[at])).collect(),
            totals: Totals { rows: 1, slots: Slots::one(slot), columns: columns.collect() },
        }
    }

    /// The key of a group's row. It starts with the group's period, so the key's order is that of time.
    pub(super) fn id_of(&self, group: &[Cell]) -> String {
        let hash = Sha256::digest(serde_json::json!(group).to_string());
        let hash = hex::encode(&hash[..GROUP_HASH_BYTES]);
        let period = self.rollup.by.iter().position(|by| matches!(by, GroupBy::Period { .. }));
        match period {
            Some(at) => format!("{:010}-{hash}", group[at].number().unwrap_or(0)),
            None => hash,
        }
    }
}

impl Selection<'_> {
    /// Returns its position.
    fn add(&mut self, name: &str) -> Result<usize, String> {
        if let Some(at) = self.columns.iter().position(|column| column.name == name) {
            return Ok(at);
        }
        let column = self.source.column(name).ok_or_else(|| {
            let names = Vec::from_iter(self.source.columns.iter().map(|it| it.name.as_str()));
            format!("{} has no column {name:?}; it has {}", self.source.name, names.join(", "))
        })?;
        self.columns.push(column.clone());
        Ok(self.columns.len() - 1)
    }

    /// The rest of the key comes last, so that no two rows have one place.
    fn add_place(&mut self) -> Result<Vec<usize>, String> {
        let source = self.source;
        let with_identity = |identity| source.columns.iter().find(|it| it.identity == identity);
        let order = ORDER_OF_EXECUTION.into_iter().filter_map(with_identity);
        let mut place = Vec::new();
        for column in order.chain(&source.columns[..source.key_length]) {
            let at = self.add(&column.name)?;
            if !place.contains(&at) {
                place.push(at);
            }
        }
        Ok(place)
    }
}

/// That of the table of the rollup `name`.
pub(super) fn identity(name: &str) -> String {
    format!("rollup {name}")
}

pub(super) fn refusal(rollup: &Rollup, cause: &str) -> Cause {
    Cause::Refused(format!("the rollup {:?}: {cause}", rollup.name))
}

fn check_names(rollup: &Rollup) -> Result<(), String> {
    if rollup.columns.is_empty() {
        return Err("it has no columns".into());
    }
    if rollup.name.starts_with("carbon_") {
        return Err("names that start with carbon_ are reserved".into());
    }
    check_name(&rollup.name)?;
    let mut taken = HashSet::from([GROUP_ID]);
    for name in rollup.group_columns().chain(rollup.total_columns()) {
        if !taken.insert(name) {
            return Err(format!("two of its columns would be named {name:?}"));
        }
    }
    rollup.total_columns().try_for_each(check_name)
}

/// A name that any database would have to change is refused, so that queries can rely on it.
fn check_name(name: &str) -> Result<(), String> {
    let usable = Names::of_columns().assign(name, &snake_case(name), None);
    if usable == name { Ok(()) } else { Err(format!("{name:?} cannot be a name; try {usable:?}")) }
}

fn type_of_group(by: &GroupBy, column: &ColumnInfo) -> Result<ColumnType, String> {
    match (by, column.ty) {
        (GroupBy::Period { .. }, ColumnType::Integer | ColumnType::Decimal(_)) => {
            Ok(ColumnType::Integer)
        }
        (GroupBy::Period { .. }, _) => Err(format!("{:?} holds no Unix time", column.name)),
        (_, ColumnType::Float) => {
            Err(format!("{:?} holds floats, which make no groups", column.name))
        }
        (_, ty) => Ok(ty),
    }
}

fn type_of_total(aggregate: &Aggregate, column: &ColumnInfo) -> Result<ColumnType, String> {
    let name = &column.name;
    match (aggregate, column.ty) {
        (Aggregate::Count, _) => Ok(ColumnType::Integer),
        (Aggregate::Sum(_), ColumnType::Bool) => Ok(ColumnType::Integer),
        (Aggregate::Sum(_), ColumnType::Integer) => Ok(ColumnType::Decimal(2 * DIGITS_OF_A_U64)),
        (Aggregate::Sum(_), ColumnType::Decimal(digits)) => {
            Ok(ColumnType::Decimal(digits + DIGITS_OF_A_U64))
        }
        (Aggregate::Sum(_), _) => {
            Err(format!("{name:?} holds no integers, so it has no exact sum"))
        }
        (Aggregate::Min(_) | Aggregate::Max(_), ColumnType::Json) => {
            Err(format!("{name:?} holds JSON, which has no order"))
        }
        (_, ty) => Ok(ty),
    }
}

/// A time that no `i64` holds is in no period.
fn group_value(by: &GroupBy, cell: &Cell) -> Cell {
    match (by.seconds(), cell) {
        (None, _) => cell.clone(),
        (Some(seconds), &Cell::Integer(time)) => time.checked_sub(time.rem_euclid(seconds)).into(),
        (Some(_), _) => Cell::Null,
    }
}

fn no_such_table(wanted: &str, tables: &[TableInfo]) -> String {
    let mut names: Vec<&str> = tables.iter().map(|table| table.name.as_ref()).collect();
    names.sort_by_cached_key(|name| strsim::osa_distance(name, wanted));
    names.truncate(3);
    format!("there is no table {wanted:?}; the nearest names are {names:?}")
}
