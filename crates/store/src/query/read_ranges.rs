//! Reading which slots are held, by dataset and by cursor.

use std::collections::HashMap;

use carbon_table::{
    Cell, Coverage, Slots,
    status::{CursorStatus, DatasetStatus},
};

use crate::{
    db::{self, Db},
    error::Cause,
    held::{
        coverage,
        cursors::{self, StoredCursor},
        dropped,
        labels::{CursorName, Label},
    },
};

/// What is held, less what has been dropped since the last writer opened the database.
pub(crate) fn coverage(db: &mut dyn Db, format: u32) -> Result<Coverage, Cause> {
    let mut coverage = coverage::read(db, format)?;
    for table in dropped::find(db, format, &coverage)? {
        table.take_out_of(&mut coverage);
    }
    Ok(coverage)
}

pub(crate) fn datasets(
    db: &mut dyn Db,
    format: u32,
    coverage: &Coverage,
) -> Result<Vec<DatasetStatus>, Cause> {
    let table_names = pairs(db, "SELECT identity, name FROM carbon_tables")?;
    let titles = if format == 1 {
        HashMap::new()
    } else {
        pairs(db, "SELECT name, title FROM carbon_datasets")?
    };
    Ok(DatasetStatus::all(coverage, &titles, &table_names))
}

/// Pipelines' cursors, and the named ranges of the coverage. A cursor of format 1 is in both, and
/// is listed as whichever has come further.
pub(crate) fn cursors(
    db: &mut dyn Db,
    format: u32,
    coverage: &Coverage,
) -> Result<Vec<CursorStatus>, Cause> {
    let mut stored = cursors::all(db)?;
    let mut ranges = if format == 1 { Vec::new() } else { coverage.cursors() };
    let is_within = |inner: Slots, outer: Slots| inner.hull(outer) == outer;
    ranges.retain(|range| {
        !stored.iter().any(|it| it.name == range.name && is_within(range.slots, it.slots))
    });
    stored.retain(|cursor| {
        let name = CursorName::of(&cursor.name).whole;
        !ranges.iter().any(|it| it.name == name && is_within(cursor.slots, it.slots))
    });

    let incomplete = dropped::programs_with_dropped_tables(db)?;
    let mut all = Vec::from_iter(stored.into_iter().map(of_stored));
    all.extend(ranges.into_iter().map(CursorStatus::from));
    for cursor in &mut all {
        cursor.programs.retain(|program| !incomplete.contains(program));
    }
    all.sort_by(|a, b| a.first_slot.cmp(&b.first_slot).then_with(|| a.name.cmp(&b.name)));
    Ok(all)
}

fn of_stored(cursor: StoredCursor) -> CursorStatus {
    let programs = cursor.fingerprint.iter().filter_map(|label| Label::of(label).program());
    let mut status = CursorStatus::new(cursor.name, cursor.slots, cursor.commit);
    status.finalized_slot = cursor.checkpoint.root().map(|root| root.slot);
    status.proven = cursor.checkpoint.is_proven();
    status.programs = programs.map(Into::into).collect();
    status
}

fn pairs(db: &mut dyn Db, select: &str) -> Result<HashMap<String, String>, Cause> {
    let pair = |[key, value]: [Cell; 2]| (key.as_str().to_owned(), value.as_str().to_owned());
    Ok(db::select(db, select, &[])?.into_iter().map(pair).collect())
}
