//! Reading a [`Status`].

use std::collections::BTreeMap;

use carbon_datasets::UNDECODED;
use carbon_table::{
    Cell, Slots,
    status::{AccountsStatus, CursorStatus, RowCounts, SlotRun, Status, UndecodedCount},
};

use crate::{
    commit::accounts::freshness,
    db::{self, Db, quoted},
    error::Cause,
    feed::readers,
    query::read_ranges,
    schema::{catalog, format},
};

pub(crate) fn read(db: &mut dyn Db) -> Result<Status, Cause> {
    let format = format::version(db)?.ok_or(Cause::Foreign)?;
    let coverage = read_ranges::coverage(db, format)?;
    let cursors = read_ranges::cursors(db, format, &coverage)?;
    let tables = row_counts(db)?;
    let mut status = Status::default();
    status.format = format;
    status.datasets = read_ranges::datasets(db, format, &coverage)?;
    status.holes = CursorStatus::holes_between(&cursors);
    status.cursors = cursors;
    status.loose_slots = loose_slots(db)?;
    if tables.contains_key(UNDECODED) {
        status.undecoded = undecoded(db)?;
    }
    status.tables = tables;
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

fn row_counts(db: &mut dyn Db) -> Result<BTreeMap<String, RowCounts>, Cause> {
    let tables = catalog::tables(db)?;
    let mut all = BTreeMap::<_, RowCounts>::new();
    db::look_at_each(db, &tables, |db, table| {
        let has_fit = table.columns.iter().any(|column| column.name == "fit" && column.is_built_in);
        let name = quoted(&table.name);
        let count = if has_fit {
            format!("SELECT fit, count(*) FROM {name} GROUP BY fit")
        } else {
            format!("SELECT 'exact', count(*) FROM {name}")
        };
        let counts = all.entry(table.name.clone()).or_default();
        for [fit, rows] in db::select(db, &count, &[])? {
            counts.add(fit.as_str(), rows.number().unwrap_or(0));
        }
        Ok(())
    })?;
    Ok(all)
}

fn undecoded(db: &mut dyn Db) -> Result<Vec<UndecodedCount>, Cause> {
    let kinds = format!(
        "SELECT program, name, reason, count(*) FROM {UNDECODED} GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3"
    );
    let count = |[program, name, reason, rows]: [Cell; 4]| {
        let name = Some(name.as_str().to_owned()).filter(|it| !it.is_empty());
        let rows = rows.number().unwrap_or(0);
        UndecodedCount::new(program.as_str().into(), name, reason.as_str().into(), rows)
    };
    Ok(db::select(db, &kinds, &[])?.into_iter().map(count).collect())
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
