//! Reading a [`Status`].

use crate::{
    CursorStatus, SlotRun, Status, UndecodedCount,
    accounts::freshness,
    cursors,
    db::{self, Db, quoted},
    error::Cause,
    format, reader,
    record_tables::UNDECODED,
};

pub(crate) fn read(db: &mut dyn Db) -> Result<Status, Cause> {
    let format = format::version(db)?.ok_or(Cause::Foreign)?;
    let mut status = Status { format, cursors: cursors(db)?, ..Status::default() };
    let mut held_to = None::<u64>;
    for cursor in &status.cursors {
        let hole = held_to.map(|slot| SlotRun {
            first_slot: slot + 1,
            last_slot: cursor.first_slot.saturating_sub(1),
        });
        status.holes.extend(hole.filter(|hole| hole.first_slot <= hole.last_slot));
        held_to = held_to.max(Some(cursor.last_slot));
    }

    let runs = "SELECT min(slot), max(slot) FROM (
            SELECT slot, slot - row_number() OVER (ORDER BY slot) AS run FROM carbon_loose_slots
        ) AS numbered GROUP BY run ORDER BY 1";
    let run = |row: &Vec<crate::Cell>| {
        Some(SlotRun { first_slot: row[0].number()?, last_slot: row[1].number()? })
    };
    status.loose_slots = db.query(runs, &[])?.iter().filter_map(run).collect();

    status.accounts = freshness::read(db)?;

    let tables = reader::tables(db)?;
    db::look_at_each(db, &tables, |db, table| {
        let has_fit = table.columns.iter().any(|column| column.name == "fit" && column.is_built_in);
        let (fit, group) = if has_fit { ("fit", "GROUP BY fit") } else { ("'exact'", "") };
        let by_fit =
            db.query(&format!("SELECT {fit}, count(*) FROM {} {group}", quoted(&table.name)), &[])?;
        let counts = status.tables.entry(table.name.clone()).or_default();
        by_fit.iter().for_each(|row| counts.add(row[0].as_str(), row[1].number().unwrap_or(0)));
        Ok(())
    })?;

    if status.tables.contains_key(UNDECODED) {
        let kinds = format!(
            "SELECT program, name, reason, count(*) FROM {UNDECODED} GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3"
        );
        for row in db.query(&kinds, &[])? {
            let [program, name, reason] = [0, 1, 2].map(|at| row[at].as_str().to_owned());
            let (name, rows) =
                (Some(name).filter(|it| !it.is_empty()), row[3].number().unwrap_or(0));
            status.undecoded.push(UndecodedCount { program, name, reason, rows });
        }
    }
    Ok(status)
}

pub(crate) fn cursors(db: &mut dyn Db) -> Result<Vec<CursorStatus>, Cause> {
    let (mut ranges, incomplete) = (Vec::new(), crate::schema::programs_with_dropped_tables(db)?);
    for row in db.query(
        "SELECT name, chain_tip, committed_at, end_slot FROM carbon_cursors WHERE first_slot IS NOT NULL
         ORDER BY first_slot, name",
        &[],
    )? {
        let name = row[0].as_str();
        let checkpoint = cursors::checkpoint(db, name)?;
        let Some((first_slot, tip)) = checkpoint.first_slot().zip(checkpoint.tip()) else {
            continue;
        };
        let mut labels = cursors::fingerprint(db, name)?;
        labels.retain(|label| !incomplete.iter().any(|program| label.ends_with(program)));
        ranges.push(CursorStatus {
            name: name.into(),
            first_slot,
            last_slot: row[3].number().map_or(tip.slot, |end| end.max(tip.slot)),
            finalized_slot: checkpoint.root().map(|root| root.slot),
            proven: checkpoint.is_proven(),
            programs: labels
                .iter()
                .filter_map(|label| label.strip_prefix("program "))
                .map(Into::into)
                .collect(),
            lag: row[1].number().map(|chain_tip| chain_tip.saturating_sub(tip.slot)),
            committed_at: row[2].number(),
        });
    }
    Ok(ranges)
}
