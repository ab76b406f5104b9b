//! Telling what a sink holds.

use std::{cmp::Reverse, collections::HashMap};

use carbon_table::{
    Cell, Row,
    coverage::Proof,
    status::{CursorStatus, DatasetStatus, SlotRun, Status, UndecodedCount},
};
use serde::{Deserialize, Serialize};

use crate::{Failure, StoredTable, ledger::Ledger};

/// The columns that tell kinds of undecoded rows apart, after their `fit`.
const UNDECODED_KIND: [&str; 4] = ["fit", "program", "name", "reason"];

/// What a status counts rows by.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RowKind {
    fit: Option<String>,
    program: Option<String>,
    name: Option<String>,
    reason: Option<String>,
}

/// How many rows are of one kind.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowKindCount {
    /// The kind.
    pub kind: RowKind,
    /// The rows.
    pub rows: u64,
}

impl RowKind {
    /// That of a row with these `cells` in its table's [`kind_columns`](StoredTable::kind_columns).
    pub fn of<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Self {
        let mut texts = cells.into_iter().map(|it| (*it != Cell::Null).then(|| it.as_str().into()));
        let mut next = || texts.next().flatten();
        Self { fit: next(), program: next(), name: next(), reason: next() }
    }
}

impl StoredTable {
    /// The positions of the text columns by which its rows are counted.
    pub fn kind_columns(&self) -> Vec<usize> {
        let position = |name: &&str| self.columns.iter().position(|it| it.identity == *name);
        let all = UNDECODED_KIND.iter().map(position).collect::<Option<Vec<_>>>();
        all.unwrap_or_else(|| Vec::from_iter(position(&"fit")))
    }
}

pub(crate) async fn read(ledger: &Ledger) -> Result<Status, Failure> {
    let manifest = ledger.read().await?;
    if manifest.version == 0 {
        return Err(Failure::lasting("there is no index there; make one with `carbon index`"));
    }
    let coverage = manifest.published();
    let titles = HashMap::from_iter(manifest.titles);
    let tables = manifest.tables.0;
    let names = tables.iter().map(|(identity, table)| (identity.clone(), table.name.clone()));

    let mut status = Status::default();
    status.format = manifest.format;
    status.datasets = DatasetStatus::all(&coverage, &titles, &names.collect());
    status.cursors = coverage.cursors().into_iter().map(CursorStatus::from).collect();
    status.holes = CursorStatus::holes_between(&status.cursors);
    let spans = coverage.datasets().flat_map(|dataset| coverage.spans(dataset));
    let mut loose =
        Vec::from_iter(spans.filter(|it| it.proof == Proof::Unlinked).map(|it| it.slots));
    loose.sort_unstable();
    loose.dedup();
    status.loose_slots = loose.into_iter().map(SlotRun::from).collect();
    for table in tables.values() {
        let counts = status.tables.entry(table.name.clone()).or_default();
        for RowKindCount { kind, rows } in ledger.retrying(|| ledger.storage.count(table)).await? {
            counts.add(kind.fit.as_deref().unwrap_or(Row::EXACT), rows);
            if let Some((program, reason)) = kind.program.zip(kind.reason) {
                status.undecoded.push(UndecodedCount::new(program, kind.name, reason, rows));
            }
        }
    }
    status.undecoded.sort_by_key(|kind| Reverse(kind.rows));
    Ok(status)
}
