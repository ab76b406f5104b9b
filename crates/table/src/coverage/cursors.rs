//! The named ranges that runs resume from.

use super::{CommitNote, Coverage, Proof, Span};
use crate::Slots;

/// Consecutive slots that some datasets hold under one name.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CursorRange {
    /// The name.
    pub name: String,
    /// The slots.
    pub slots: Slots,
    /// The last of them that is final.
    pub last_final_slot: Option<u64>,
    /// Whether any of them rests on a source's word.
    pub is_trusted: bool,
    /// The commit that last made it longer.
    pub commit: Option<CommitNote>,
    /// The datasets' names.
    pub datasets: Vec<String>,
}

impl Coverage {
    /// The named ranges, in the order of their first slots.
    pub fn cursors(&self) -> Vec<CursorRange> {
        let mut ranges = Vec::<CursorRange>::new();
        for dataset in self.datasets() {
            let goes_on = |a: &Span, b: &Span| a.cursor == b.cursor && a.slots.meets(b.slots);
            for range in self.spans(dataset).chunk_by(goes_on).filter_map(CursorRange::of) {
                let is_same = |it: &CursorRange| it.name == range.name && it.slots == range.slots;
                match ranges.iter_mut().find(|it| is_same(it)) {
                    Some(same) => same.datasets.push(dataset.to_owned()),
                    None => {
                        ranges.push(CursorRange { datasets: vec![dataset.to_owned()], ..range })
                    }
                }
            }
        }
        ranges.sort_by_key(|range| range.slots);
        ranges
    }
}

impl CursorRange {
    fn of(spans: &[Span]) -> Option<Self> {
        let first = spans.first()?;
        let last = spans.last()?;
        Some(Self {
            name: first.cursor.clone()?,
            slots: first.slots.hull(last.slots),
            last_final_slot: spans.iter().rfind(|span| span.is_final).map(|span| span.slots.last),
            is_trusted: spans.iter().any(|span| span.proof == Proof::Trusted),
            commit: last.commit,
            datasets: Vec::new(),
        })
    }
}
