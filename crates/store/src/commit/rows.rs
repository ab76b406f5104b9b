//! Writing and removing the rows that belong to slots.

use std::collections::BTreeMap;

use carbon_datasets::UNDECODED;
use carbon_table::{Cell, Row, Slots, status::Tally};

use crate::{
    commit::derived::Derived,
    db::{self, Bound, Db, Sql, list, quoted, texts},
    error::Cause,
    schema::catalog::DatasetTable,
};

/// Some writers' rows in one table.
pub(crate) struct Share<'a> {
    pub(crate) table: &'a str,
    /// With none, all the table's rows are meant.
    pub(crate) writers: Option<Writers<'a>>,
}

pub(crate) struct Writers<'a> {
    /// The column that says whose each row is.
    pub(crate) column: &'a str,
    /// As a [`list`].
    pub(crate) names: Cell,
}

/// Writes each row to the table at its position.
pub(crate) fn write<'a>(
    db: &mut dyn Db,
    tables: &[Bound],
    rows: impl IntoIterator<Item = (usize, &'a Row)>,
) -> Result<Tally, Cause> {
    let mut by_table = BTreeMap::<_, Vec<_>>::new();
    for (table, row) in rows {
        by_table.entry(table).or_default().push(row);
    }
    let mut tally = Tally::default();
    for (table, rows) in by_table {
        let cells: Vec<_> = rows.iter().map(|row| &row.cells[..]).collect();
        tally.written += db.upsert(&tables[table], &cells)?;
        tally.count(&tables[table].name, &rows);
    }
    Ok(tally)
}

/// Removes the undecoded rows of `slots` that another IDL has decoded.
pub(crate) fn drop_superseded(
    db: &mut dyn Db,
    tables: &[Bound],
    slots: Slots,
    derived: &mut Derived,
) -> Result<(), Cause> {
    if tables.iter().all(|table| table.name != UNDECODED) {
        return Ok(());
    }
    let ends = [slots.first.into(), slots.last.into()];
    let suspects = format!(
        "SELECT name FROM carbon_tables WHERE key_length = 4
         AND program IN (SELECT program FROM {UNDECODED} WHERE slot BETWEEN $1 AND $2)"
    );
    for table in texts(db, &suspects, &ends)? {
        let delete = format!(
            "DELETE FROM {UNDECODED} WHERE slot BETWEEN $1 AND $2 AND EXISTS (
                SELECT 1 FROM {} AS decoded WHERE decoded.slot BETWEEN $1 AND $2
                AND (decoded.slot, decoded.signature, decoded.path, decoded.ordinal) =
                    ({UNDECODED}.slot, {UNDECODED}.signature, {UNDECODED}.path, {UNDECODED}.ordinal)
            )",
            quoted(&table)
        );
        if db.execute(&delete, &ends)? > 0 {
            derived.note_deleted(UNDECODED, slots);
        }
    }
    Ok(())
}

pub(crate) fn note_loose_slots(
    db: &mut dyn Db,
    slots: impl IntoIterator<Item = u64>,
) -> Result<(), Cause> {
    let insert = "INSERT INTO carbon_loose_slots VALUES ($1) ON CONFLICT DO NOTHING";
    slots.into_iter().try_for_each(|slot| db.execute(insert, &[slot.into()]).map(drop))
}

pub(crate) fn has_loose_slots(db: &mut dyn Db, slots: Slots) -> Result<bool, Cause> {
    let any =
        "SELECT slot FROM carbon_loose_slots WHERE slot BETWEEN $1 AND $2 ORDER BY slot LIMIT 1";
    Ok(!db.query(any, &[db::slot(slots.first), db::slot(slots.last)])?.is_empty())
}

/// Forgets the loose slots among `slots`, and says whether there were any.
pub(crate) fn forget_loose_slots(db: &mut dyn Db, slots: Slots) -> Result<bool, Cause> {
    let delete = "DELETE FROM carbon_loose_slots WHERE slot BETWEEN $1 AND $2";
    Ok(db.execute(delete, &[db::slot(slots.first), db::slot(slots.last)])? > 0)
}

impl<'a> Share<'a> {
    pub(crate) fn of_dataset(table: &'a DatasetTable, dataset: &str) -> Self {
        let writers = |column| Writers { column, names: list([dataset]) };
        Self { table: &table.name, writers: table.writer_column.as_deref().map(writers) }
    }

    /// From `FROM` on, the query of its rows in `slots`.
    pub(crate) fn rows_in(&self, db: &dyn Db, slots: Slots) -> Sql {
        let mut text = format!("FROM {} WHERE slot BETWEEN $1 AND $2", quoted(self.table));
        let mut params = vec![db::slot(slots.first), db::slot(slots.last)];
        if let Some(Writers { column, names }) = &self.writers {
            let each = db.dialect().each_of_list.replace("$1", "$3");
            text += &format!(" AND {} IN ({each})", quoted(column));
            params.push(names.clone());
        }
        Sql { text, params }
    }
}

/// Deletes the rows of `slots`. Only the tables that have some stay locked.
pub(crate) fn remove(
    db: &mut dyn Db,
    shares: &[Share],
    slots: Slots,
    derived: &mut Derived,
) -> Result<(), Cause> {
    let mut deletes = Vec::new();
    db::look_at_each(db, shares, |db, share| {
        let Sql { text, params } = share.rows_in(db, slots);
        if !db.query(&format!("SELECT slot {text} ORDER BY slot LIMIT 1"), &params)?.is_empty() {
            derived.note_deleted(share.table, slots);
            deletes.push(Sql { text: format!("DELETE {text}"), params });
        }
        Ok(())
    })?;
    deletes.iter().try_for_each(|delete| db.execute(&delete.text, &delete.params).map(drop))
}
