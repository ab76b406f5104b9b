//! Reading a [`Status`].

use rusqlite::{Connection, Row};

use super::{cursors, quoted, schema};
use crate::{
    CursorStatus, SlotRun, Status, UndecodedCount, error::Cause, record_tables::UNDECODED,
};

pub(super) fn read(db: &Connection) -> Result<Status, Cause> {
    let format = schema::format_version(db)?.ok_or(Cause::Foreign)?;
    let mut status = Status { format, cursors: cursors(db)?, ..Status::default() };

    let runs = "SELECT min(slot), max(slot) FROM (
            SELECT slot, slot - row_number() OVER (ORDER BY slot) AS run FROM carbon_loose_slots
        ) GROUP BY run ORDER BY 1";
    let run = |(first_slot, last_slot)| SlotRun { first_slot, last_slot };
    status.loose_slots = all(db, runs)?.into_iter().map(run).collect();

    for (name,) in
        all::<(String,)>(db, "SELECT name FROM carbon_tables JOIN sqlite_schema USING (name)")?
    {
        let by_fit = format!("SELECT fit, count(*) FROM {} GROUP BY fit", quoted(&name));
        let counts = status.tables.entry(name).or_default();
        for (fit, rows) in all::<(String, u64)>(db, &by_fit)? {
            counts.add(&fit, rows);
        }
    }

    if status.tables.contains_key(UNDECODED) {
        let kinds = format!(
            "SELECT program, name, reason, count(*) FROM {UNDECODED} GROUP BY 1, 2, 3
             ORDER BY 4 DESC, 1, 2, 3"
        );
        let count = |(program, name, reason, rows)| UndecodedCount { program, name, reason, rows };
        status.undecoded = all(db, &kinds)?.into_iter().map(count).collect();
    }
    Ok(status)
}

pub(super) fn cursors(db: &Connection) -> Result<Vec<CursorStatus>, Cause> {
    let mut ranges = Vec::new();
    for (name,) in
        all::<(String,)>(db, "SELECT name FROM carbon_cursors ORDER BY first_slot, name")?
    {
        let checkpoint = cursors::checkpoint(db, &name)?;
        if let Some((first_slot, tip)) = checkpoint.first_slot().zip(checkpoint.tip()) {
            let (finalized_slot, proven) =
                (checkpoint.root().map(|root| root.slot), checkpoint.is_proven());
            ranges.push(CursorStatus {
                name,
                first_slot,
                last_slot: tip.slot,
                finalized_slot,
                proven,
            });
        }
    }
    Ok(ranges)
}

fn all<T>(db: &Connection, query: &str) -> rusqlite::Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    db.prepare(query)?.query_map([], |row| row.try_into())?.collect()
}
