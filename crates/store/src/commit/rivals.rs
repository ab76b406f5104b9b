//! Keeping each call or event in one table, when files are read again with another IDL.
//!
//! A file may hold only some of a slot's transactions, so stored rows cannot be cleared by slot. A
//! *rival* is a stored row with the key of a new one.

use std::collections::HashMap;

use carbon_table::{Cell, Merge, Row, coverage::Extent};

use crate::{
    commit::{derived::Derived, rows::Share},
    db::{self, Bound, Db, Sql, quoted},
    error::Cause,
    schema::catalog,
};

const KEY: &str = "slot, signature, path, ordinal";

/// The key of a call or an event.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    slot: u64,
    signature: &'a str,
    path: &'a str,
    ordinal: u64,
}

/// One of a batch's rows.
pub(crate) struct NewRow<'a> {
    /// The position of its table among the session's.
    pub(crate) table: usize,
    pub(crate) row: &'a Row,
    /// Set if a rival is the better reading.
    pub(crate) gives_way: bool,
}

/// Of each of `rows` and its rival in another table, deletes the rival or marks the row. In a reindex
/// the rival always goes, whatever its table.
pub(crate) fn settle(
    db: &mut dyn Db,
    tables: &[Bound],
    dataset: &str,
    extent: &Extent,
    rows: &mut [NewRow],
    derived: &mut Derived,
) -> Result<(), Cause> {
    let mut by_key = HashMap::new();
    for new in rows.iter_mut().filter(|it| tables[it.table].table.merge == Merge::BestReading) {
        by_key.extend(Key::of(&new.row.cells).map(|key| (key, new)));
    }
    if by_key.is_empty() {
        return Ok(());
    }
    let mut theirs = catalog::tables_of(db, dataset)?;
    theirs.retain(|table| table.shares_keys);
    let mut stored = Vec::new();
    db::look_at_each(db, &theirs, |db, table| {
        let Sql { text, params } = Share::of_dataset(table, dataset).rows_in(db, extent.slots);
        stored.push(db::select::<5>(db, &format!("SELECT {KEY}, fit {text}"), &params)?);
        Ok(())
    })?;

    for (table, rivals) in theirs.iter().zip(&stored) {
        let delete =
            format!("DELETE FROM {} WHERE ({KEY}) = ($1, $2, $3, $4)", quoted(&table.name));
        if !rivals.is_empty() {
            derived.note_deleted(&table.name, extent.slots);
        }
        for [key @ .., fit] in rivals {
            let Some(new) = Key::of(key).and_then(|key| by_key.get_mut(&key)) else { continue };
            let is_elsewhere = tables[new.table].name != table.name;
            if extent.is_reindex || (is_elsewhere && merit(new.row.fit) >= merit(fit.as_str())) {
                db.execute(&delete, key)?;
            } else {
                new.gives_way |= is_elsewhere;
            }
        }
    }
    Ok(())
}

impl<'a> Key<'a> {
    fn of(cells: &'a [Cell]) -> Option<Self> {
        let [slot, signature, path, ordinal] = cells.first_chunk()?;
        Some(Self {
            slot: slot.number()?,
            signature: signature.as_str(),
            path: path.as_str(),
            ordinal: ordinal.number()?,
        })
    }
}

fn merit(fit: &str) -> u8 {
    match fit {
        Row::UNDECODED => 0,
        Row::EXACT => 2,
        _ => 1,
    }
}
