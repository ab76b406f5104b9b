//! Writing and removing the rows that belong to slots.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use crate::{
    Cell, Tally, Writer,
    db::{self, Db, list, quoted, texts},
    error::Cause,
    own_tables::Sql,
    record_tables::UNDECODED,
    schema::Bound,
    table::{Owner, Row},
};

pub(crate) fn write<'a>(
    db: &mut dyn Db,
    tables: &[Bound],
    rows: impl IntoIterator<Item = &'a Row>,
) -> Result<Tally, Cause> {
    let mut by_table = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        by_table.entry(row.table).or_default().push(row);
    }
    let mut tally = Tally::default();
    for (table, rows) in by_table {
        let cells: Vec<_> = rows.iter().map(|row| &row.cells[..]).collect();
        tally.written += db.upsert(&tables[table], &cells)?;
        let counts = tally.tables.entry(tables[table].name.clone()).or_default();
        for run in rows.chunk_by(|a, b| a.fit == b.fit) {
            counts.add(run[0].fit, run.len() as u64);
        }
    }
    Ok(tally)
}

/// Removes the undecoded rows, in the slots of `rows`, that another IDL has decoded.
pub(crate) fn drop_superseded(
    db: &mut dyn Db,
    tables: &[Bound],
    rows: &[Row],
) -> Result<(), Cause> {
    let slots = rows.iter().map(|row| row.slot);
    let slots = slots
        .clone()
        .min()
        .zip(slots.max())
        .filter(|_| tables.iter().any(|it| it.name == UNDECODED));
    let Some(slots) = slots.map(|(first, last)| [first.into(), last.into()]) else { return Ok(()) };
    let suspects = format!(
        "SELECT name FROM carbon_tables WHERE key_length = 4
         AND program IN (SELECT program FROM {UNDECODED} WHERE slot BETWEEN $1 AND $2)"
    );
    for table in texts(db, &suspects, &slots)? {
        let delete = format!(
            "DELETE FROM {UNDECODED} WHERE slot BETWEEN $1 AND $2 AND EXISTS (
                SELECT 1 FROM {} AS decoded WHERE decoded.slot BETWEEN $1 AND $2
                AND (decoded.slot, decoded.signature, decoded.path, decoded.ordinal) =
                    ({UNDECODED}.slot, {UNDECODED}.signature, {UNDECODED}.path, {UNDECODED}.ordinal)
            )",
            quoted(&table)
        );
        db.execute(&delete, &slots)?;
    }
    Ok(())
}

pub(crate) fn note_loose_slots(db: &mut dyn Db, slots: &BTreeSet<u64>) -> Result<(), Cause> {
    let insert = "INSERT INTO carbon_loose_slots VALUES ($1) ON CONFLICT DO NOTHING";
    slots.iter().try_for_each(|&slot| db.execute(insert, &[slot.into()]).map(drop))
}

/// Forgets the loose slots among `slots`, and says whether there were any.
pub(crate) fn forget_loose_slots(
    db: &mut dyn Db,
    slots: &RangeInclusive<u64>,
) -> Result<bool, Cause> {
    let delete = "DELETE FROM carbon_loose_slots WHERE slot BETWEEN $1 AND $2";
    Ok(db.execute(delete, &[(*slots.start()).into(), (*slots.end()).into()])? > 0)
}

/// Deletes the rows of `slots`. In tables that cursors share, only those of `writer`'s programs or of
/// `cursor`.
pub(crate) fn remove(
    db: &mut dyn Db,
    tables: &[Bound],
    writer: &Writer,
    cursor: &str,
    slots: &RangeInclusive<u64>,
) -> Result<(), Cause> {
    let programs = list(&writer.staging().programs);
    let mut deletes = Vec::new();
    db::look_at_each(db, tables, |db, Bound { table, name, .. }| {
        let (ours, whose) = match table.owner {
            Owner::Anyone => ("CAST($1 AS TEXT) = ''".into(), Cell::text("")),
            Owner::Program => {
                (format!("program IN ({})", db.dialect().each_of_list), programs.clone())
            }
            Owner::Cursor => ("cursor = $1".into(), cursor.into()),
            Owner::State => return Ok(()),
        };
        let rows = format!("FROM {} WHERE {ours} AND slot BETWEEN $2 AND $3", quoted(name));
        let params = vec![whose, (*slots.start()).into(), (*slots.end()).into()];
        if !db.query(&format!("SELECT slot {rows} ORDER BY slot LIMIT 1"), &params)?.is_empty() {
            deletes.push(Sql { text: format!("DELETE {rows}"), params });
        }
        Ok(())
    })?;
    deletes.iter().try_for_each(|delete| db.execute(&delete.text, &delete.params).map(drop))
}
