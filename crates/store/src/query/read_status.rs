//! Reading a [`Status`].

use std::{cmp::Reverse, collections::BTreeMap};

use carbon_table::{
    Cell, Row, Slots,
    status::{AccountsStatus, CursorStatus, SlotRun, Status, UndecodedCount},
};

use crate::{
    commit::accounts::freshness,
    counts::chunk::{Chunks, Undecoded},
    db::{self, Db},
    error::Cause,
    feed::readers,
    query::read_ranges,
    rollups::record::Record,
    schema::{catalog, format},
};

pub(crate) fn read(db: &mut dyn Db) -> Result<Status, Cause> {
    let format = format::version(db)?.ok_or(Cause::Foreign)?;
    let coverage = read_ranges::coverage(db, format)?;
    let cursors = read_ranges::cursors(db, format, &coverage)?;
    let mut status = Status::default();
    status.format = format;
    status.datasets = read_ranges::datasets(db, format, &coverage)?;
    status.holes = CursorStatus::holes_between(&cursors);
    status.cursors = cursors;
    status.loose_slots = loose_slots(db)?;
    count_rows(db, &mut status)?;
    status.accounts = accounts(db)?;
    if format > 1 {
        status.webhooks = readers::statuses(db)?;
    }
    Ok(status)
}

fn loose_slots(db: &mut dyn Db) -> Result<Vec<SlotRun>, Cause> {
    let runs = "SELECT min(slot), max(slot) FROM (
            SELECT slot, slot - row_number() OVER (ORDER BY slot) AS run FROM carbon_loose_slots
        ) AS numbered GROUP BY run ORDER BY 1";
    let run =
        |[first, last]: [Cell; 2]| Slots::new(first.number()?, last.number()?).map(SlotRun::from);
    Ok(db::select(db, runs, &[])?.into_iter().filter_map(run).collect())
}

/// Adds each table's counts to `status`, and what is undecoded.
fn count_rows(db: &mut dyn Db, status: &mut Status) -> Result<(), Cause> {
    let mut tables = catalog::tables(db)?;
    let mut chunks = Chunks::load(db, status.format, None)?;
    let rollups = if status.format > 1 { Record::all(db)? } else { Vec::new() };
    for Record { rollup, groups, .. } in rollups {
        if let Some(at) = tables.iter().position(|table| table.name == rollup.name) {
            let counts = status.tables.entry(tables.remove(at).name).or_default();
            counts.add(Row::EXACT, groups);
        }
    }
    let mut undecoded = BTreeMap::<Undecoded, u64>::new();
    db::look_at_each(db, &tables, |db, table| {
        let counts = status.tables.entry(table.name.clone()).or_default();
        if !table.has_built_in("fit") {
            counts.add(Row::EXACT, 0);
        }
        for kind in chunks.complete(db, table)?.into_iter().flat_map(|chunk| chunk.kinds) {
            counts.add(&kind.fit, kind.rows);
            if let Some(what) = kind.undecoded {
                *undecoded.entry(what).or_default() += kind.rows;
            }
        }
        Ok(())
    })?;
    for (Undecoded { program, name, reason }, rows) in undecoded {
        status.undecoded.push(UndecodedCount::new(program, name, reason, rows));
    }
    status.undecoded.sort_by_key(|count| Reverse(count.rows));
    Ok(())
}

fn accounts(db: &mut dyn Db) -> Result<BTreeMap<String, AccountsStatus>, Cause> {
    let mut programs = BTreeMap::<_, AccountsStatus>::new();
    for (program, slot) in freshness::snapshots(db)? {
        programs.entry(program).or_default().snapshot_slot = Some(slot);
    }
    for (program, slot) in freshness::missed_writes(db)? {
        let status = programs.entry(program).or_default();
        status.stale_up_to = Some(slot).filter(|&slot| Some(slot) > status.snapshot_slot);
    }
    Ok(programs)
}
