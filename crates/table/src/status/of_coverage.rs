//! The parts of a status that a coverage alone gives.

use std::collections::HashMap;

use carbon_core::addresses::Addresses;

use super::{CursorStatus, DatasetStatus, RangeStatus, SelectionStatus, SlotRun};
use crate::{
    Coverage, Selection, Slots,
    coverage::{CommitNote, CursorRange, Proof, Span, TableSet, Version},
};

const MISSED_BY_ADDRESS: &str = "transfers to a token account that is closed now, unless a \
    transaction of its wallet in these slots names that account";

impl DatasetStatus {
    /// Each dataset of `coverage`. `titles` are by dataset, and `table_names` by identity.
    pub fn all(
        coverage: &Coverage,
        titles: &HashMap<String, String>,
        table_names: &HashMap<String, String>,
    ) -> Vec<Self> {
        let read_from_a_chain = |dataset| {
            let spans = coverage.spans(dataset).iter();
            spans.filter(|span| span.proof != Proof::Unlinked).map(|span| span.slots)
        };
        let all_held = coverage.datasets().flat_map(read_from_a_chain).reduce(Slots::hull);

        let describe = |dataset| {
            let spans = coverage.spans(dataset).iter();
            let mut ranges =
                Vec::from_iter(spans.map(|span| range_of(coverage, span, table_names)));
            ranges.dedup_by(|later, earlier| join(earlier, later));
            let holes =
                all_held.map(|all| all.without(read_from_a_chain(dataset))).unwrap_or_default();
            DatasetStatus {
                name: dataset.to_owned(),
                title: titles.get(dataset).map_or(dataset, String::as_str).to_owned(),
                ranges,
                holes: holes.into_iter().map(SlotRun::from).collect(),
            }
        };
        coverage.datasets().map(describe).collect()
    }
}

impl CursorStatus {
    /// The cursor `name`, which holds `slots`, and of which nothing else is known yet.
    pub fn new(name: String, slots: Slots, commit: Option<CommitNote>) -> Self {
        Self {
            name,
            first_slot: slots.first,
            last_slot: slots.last,
            lag: commit.and_then(|it| it.chain_tip).map(|tip| tip.saturating_sub(slots.last)),
            committed_at: commit.map(|commit| commit.time),
            ..Self::default()
        }
    }

    /// The slots between `cursors` that none holds. They must be in the order of their first slots.
    pub fn holes_between(cursors: &[Self]) -> Vec<SlotRun> {
        let held = cursors.iter().filter_map(|it| Slots::new(it.first_slot, it.last_slot));
        let holes = held.clone().reduce(Slots::hull).map(|all| all.without(held));
        holes.into_iter().flatten().map(SlotRun::from).collect()
    }
}

impl From<CursorRange> for CursorStatus {
    fn from(range: CursorRange) -> Self {
        Self {
            finalized_slot: range.last_final_slot,
            proven: !range.is_trusted,
            programs: range.datasets,
            ..Self::new(range.name, range.slots, range.commit)
        }
    }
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
