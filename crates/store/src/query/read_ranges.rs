//! Reading which slots are held, by dataset and by cursor.

use std::collections::HashMap;

use carbon_core::addresses::Addresses;
use carbon_table::{
    Cell, Coverage, Selection, Slots,
    coverage::{CommitNote, CursorRange, Proof, Span, TableSet, Version},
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
    query::status::{CursorStatus, DatasetStatus, RangeStatus, SelectionStatus, SlotRun},
};

const MISSED_BY_ADDRESS: &str = "transfers to a token account that is closed now, unless a \
    transaction of its wallet in these slots names that account";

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
    let read_from_a_chain = |dataset| {
        let spans = coverage.spans(dataset).iter();
        spans.filter(|span| span.proof != Proof::Unlinked).map(|span| span.slots)
    };
    let all_held = coverage.datasets().flat_map(read_from_a_chain).reduce(Slots::hull);

    let describe = |dataset| {
        let spans = coverage.spans(dataset).iter();
        let mut ranges = Vec::from_iter(spans.map(|span| range_of(coverage, span, &table_names)));
        ranges.dedup_by(|later, earlier| join(earlier, later));
        let holes = all_held.map(|all| all.without(read_from_a_chain(dataset))).unwrap_or_default();
        DatasetStatus {
            name: dataset.to_owned(),
            title: titles.get(dataset).map_or(dataset, String::as_str).to_owned(),
            ranges,
            holes: holes.into_iter().map(SlotRun::from).collect(),
        }
    };
    Ok(coverage.datasets().map(describe).collect())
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
    all.extend(ranges.into_iter().map(of_range));
    for cursor in &mut all {
        cursor.programs.retain(|program| !incomplete.contains(program));
    }
    all.sort_by(|a, b| a.first_slot.cmp(&b.first_slot).then_with(|| a.name.cmp(&b.name)));
    Ok(all)
}

fn of_stored(cursor: StoredCursor) -> CursorStatus {
    let programs = cursor.fingerprint.iter().filter_map(|label| Label::of(label).program());
    CursorStatus {
        first_slot: cursor.slots.first,
        last_slot: cursor.slots.last,
        finalized_slot: cursor.checkpoint.root().map(|root| root.slot),
        proven: cursor.checkpoint.is_proven(),
        programs: programs.map(Into::into).collect(),
        lag: lag(cursor.commit, cursor.slots),
        committed_at: cursor.commit.map(|commit| commit.time),
        name: cursor.name,
    }
}

fn of_range(range: CursorRange) -> CursorStatus {
    CursorStatus {
        name: range.name,
        first_slot: range.slots.first,
        last_slot: range.slots.last,
        finalized_slot: range.last_final_slot,
        proven: !range.is_trusted,
        programs: range.datasets,
        lag: lag(range.commit, range.slots),
        committed_at: range.commit.map(|commit| commit.time),
    }
}

fn lag(commit: Option<CommitNote>, held: Slots) -> Option<u64> {
    Some(commit?.chain_tip?.saturating_sub(held.last))
}

fn range_of(
    coverage: &Coverage,
    span: &Span,
    table_names: &HashMap<String, String>,
) -> RangeStatus {
    let name = |identity: &String| table_names.get(identity).unwrap_or(identity).clone();
    let selections = span.selections.iter().filter_map(|id| coverage.selection(id));
    let selections = Vec::from_iter(selections.map(selection_status));
    let lists_wallets = span.is_listed && selections.iter().any(|it| it.wallets.is_some());
    let mut range = RangeStatus {
        first_slot: span.slots.first,
        last_slot: span.slots.last,
        proof: span.proof,
        is_final: span.is_final,
        version: if let Version::Known(it) = &span.version { Some(it.clone()) } else { None },
        includes_failed: span.scope.includes_failed,
        only_tables: None,
        dropped_tables: Vec::new(),
        selections,
        can_miss: lists_wallets.then_some(MISSED_BY_ADDRESS),
    };
    match &span.scope.tables {
        TableSet::Only(tables) => range.only_tables = Some(tables.iter().map(name).collect()),
        TableSet::AllBut(tables) => range.dropped_tables = tables.iter().map(name).collect(),
    }
    range
}

fn selection_status(selection: &Selection) -> SelectionStatus {
    let count = |list: &Addresses| list.as_slice().len();
    SelectionStatus {
        id: selection.id().as_str().into(),
        programs: selection.programs().map(count),
        wallets: selection.wallets().map(count),
        mints: selection.mints().map(count),
    }
}

/// Extends `earlier` over `later`, if they meet and differ in nothing else.
fn join(earlier: &mut RangeStatus, later: &RangeStatus) -> bool {
    let joined = RangeStatus { first_slot: earlier.first_slot, ..later.clone() };
    let is_alike = joined == RangeStatus { last_slot: later.last_slot, ..earlier.clone() };
    let joins = is_alike && earlier.last_slot.checked_add(1) == Some(later.first_slot);
    if joins {
        *earlier = joined;
    }
    joins
}

fn pairs(db: &mut dyn Db, select: &str) -> Result<HashMap<String, String>, Cause> {
    let pair = |[key, value]: [Cell; 2]| (key.as_str().to_owned(), value.as_str().to_owned());
    Ok(db::select(db, select, &[])?.into_iter().map(pair).collect())
}
