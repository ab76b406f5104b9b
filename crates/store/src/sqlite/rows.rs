//! Writing and undoing rows.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use rusqlite::{
    Connection, params, params_from_iter,
    types::{Assign, Null, ToSql},
};

use super::{quoted, schema::Bound};
use crate::{
    Tally,
    dead_letters::DEAD_LETTERS,
    error::Cause,
    record_tables::UNDECODED,
    table::{Cell, ColumnType, Row},
};

/// Inserts a row of `own` columns by key. A row that is there gives way to a different reading,
/// unless it is exact and the new one is not. Of `all` columns, those of other IDLs are cleared.
pub(super) fn upsert_sql(table: &str, own: &[String], key_length: usize, all: &[String]) -> String {
    let key = &own[..key_length];
    let changing: Vec<_> = all.iter().filter(|column| !key.contains(column)).cloned().collect();
    let new_value = |column: &String| match column.trim_matches('"') {
        // A lone transaction may know less than its block did.
        "tx_index" | "block_time" => format!("coalesce(excluded.{column}, {column})"),
        _ => format!("excluded.{column}"),
    };
    let new = changing.iter().map(new_value).collect::<Vec<_>>().join(", ");
    let old = changing.join(", ");
    // An older IDL fits exactly too, but leaves the newer accounts unnamed.
    let names_no_fewer =
        if own.contains(&quoted("raw_accounts")) && own.contains(&quoted("remaining_accounts")) {
            "AND length(excluded.remaining_accounts) <= length(remaining_accounts)"
        } else {
            ""
        };
    format!(
        "INSERT INTO {table} ({}) VALUES ({}) ON CONFLICT ({}) DO UPDATE SET ({old}) = ({new}) \
         WHERE (fit <> 'exact' OR excluded.fit = 'exact' {names_no_fewer}) AND ({old}) IS NOT ({new})",
        own.join(", "),
        vec!["?"; own.len()].join(", "),
        key.join(", "),
    )
}

pub(super) fn write(db: &Connection, tables: &[Bound], rows: &[Row]) -> Result<Tally, Cause> {
    let mut by_table = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        by_table.entry(row.table).or_default().push(row);
    }
    let mut tally = Tally::default();
    for (table, rows) in by_table {
        let Bound { table, name, upsert } = &tables[table];
        let mut statement = db.prepare_cached(upsert)?;
        let mut fits = BTreeMap::new();
        for row in rows {
            let values = row.cells.iter().zip(&table.columns).map(|(cell, c)| Typed(cell, c.ty));
            tally.written += statement.execute(params_from_iter(values))? as u64;
            *fits.entry(row.fit).or_default() += 1;
        }
        let counts = tally.tables.entry(name.clone()).or_default();
        fits.into_iter().for_each(|(fit, rows)| counts.add(fit, rows));
    }
    let slots = rows.iter().map(|row| row.slot);
    if let Some((first, last)) = slots.clone().min().zip(slots.max())
        && tables.iter().any(|bound| bound.name == UNDECODED)
    {
        drop_superseded(db, first..=last)?;
    }
    Ok(tally)
}

struct Typed<'a>(&'a Cell, ColumnType);

impl ToSql for Typed<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match *self {
            Self(Cell::Decimal(number), ColumnType::Decimal(width)) => {
                let digits = number.trim_start_matches('-');
                let sign = &number[..number.len() - digits.len()];
                format!("{sign}{digits:0>width$}").to_sql(parameter)
            }
            Self(Cell::Null, _) => Null.to_sql(parameter),
            Self(Cell::Integer(number), _) => number.to_sql(parameter),
            // SQLite would store it as NULL.
            Self(Cell::Float(number), _) if number.is_nan() => "NaN".to_sql(parameter),
            Self(Cell::Float(number), _) => number.to_sql(parameter),
            Self(Cell::Text(text) | Cell::Decimal(text), _) => text.to_sql(parameter),
            Self(Cell::Bytes(bytes), _) => bytes.to_sql(parameter),
        }
    }
}

/// Removes the undecoded rows that another IDL, earlier or later, has decoded.
fn drop_superseded(db: &Connection, slots: RangeInclusive<u64>) -> Result<(), Cause> {
    let slots = [slots.start(), slots.end()];
    let mut suspects = db.prepare_cached(&format!(
        "SELECT name FROM carbon_tables
         WHERE program IN (SELECT program FROM {UNDECODED} WHERE slot BETWEEN ? AND ?)"
    ))?;
    let tables: Vec<String> =
        suspects.query_map(slots, |row| row.get(0))?.collect::<Result<_, _>>()?;
    for table in tables {
        db.prepare_cached(&format!(
            "DELETE FROM {UNDECODED} WHERE slot BETWEEN ? AND ? AND EXISTS (
                SELECT 1 FROM {} AS decoded
                WHERE (decoded.slot, decoded.signature, decoded.path, decoded.ordinal) =
                    ({UNDECODED}.slot, {UNDECODED}.signature, {UNDECODED}.path, {UNDECODED}.ordinal)
            )",
            quoted(&table)
        ))?
        .execute(slots)?;
    }
    Ok(())
}

pub(super) fn note_loose_slots(db: &Connection, slots: &BTreeSet<u64>) -> Result<(), Cause> {
    let mut insert = db.prepare_cached("INSERT OR IGNORE INTO carbon_loose_slots VALUES (?)")?;
    Ok(slots.iter().try_for_each(|slot| insert.execute([slot]).map(drop))?)
}

/// Deletes the rows of `slots`. In tables that cursors share, only those of `programs` or `cursor`.
pub(super) fn undo(
    db: &Connection,
    tables: &[Bound],
    (programs, cursor): (&BTreeSet<String>, &str),
    slots: RangeInclusive<u64>,
) -> Result<(), Cause> {
    let (first, last, programs) = (slots.start(), slots.end(), serde_json::to_string(programs)?);
    for Bound { table, name, .. } in tables {
        let delete = format!("DELETE FROM {} WHERE slot BETWEEN ? AND ?", quoted(name));
        if table.program.is_some() {
            db.execute(&delete, [first, last])?;
        } else if table.identity == DEAD_LETTERS {
            db.execute(&format!("{delete} AND cursor = ?"), params![first, last, cursor])?;
        } else {
            let ours = format!("{delete} AND program IN (SELECT value FROM json_each(?))");
            db.execute(&ours, params![first, last, programs])?;
        }
    }
    Ok(())
}
