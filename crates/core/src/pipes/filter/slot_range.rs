//! Filtering by position on the chain.

use super::{Filter, FilterContext, Subject, hooks};
use crate::interest::Interest;

/// Accepts the updates between two slots, both inclusive.
///
/// A bound may name a transaction index within its slot: the lower one is inclusive, the upper
/// exclusive. In a boundary slot, an update with no index passes.
///
/// ```
/// use carbon_core::filter::SlotRangeFilter;
///
/// let range = SlotRangeFilter::between(10, Some(2), 20, Some(5));
/// assert!(range.contains(10, Some(2)) && range.contains(20, None));
/// assert!(!range.contains(10, Some(1)) && !range.contains(20, Some(5)));
/// ```
#[derive(Debug, Clone)]
pub struct SlotRangeFilter {
    from_slot: u64,
    from_index: Option<u64>,
    to_slot: u64,
    to_index: Option<u64>,
}

impl SlotRangeFilter {
    /// Accepts everything from here on.
    pub fn from(slot: u64, transaction_index: Option<u64>) -> Self {
        Self::between(slot, transaction_index, u64::MAX, None)
    }

    /// Accepts everything up to here.
    pub fn to(slot: u64, transaction_index: Option<u64>) -> Self {
        Self::between(0, None, slot, transaction_index)
    }

    /// Accepts everything between two bounds.
    pub fn between(
        from_slot: u64,
        from_index: Option<u64>,
        to_slot: u64,
        to_index: Option<u64>,
    ) -> Self {
        Self { from_slot, from_index, to_slot, to_index }
    }

    /// Whether the transaction at `index` of `slot` is in range.
    pub fn contains(&self, slot: u64, index: Option<u64>) -> bool {
        let early = slot == self.from_slot
            && index.zip(self.from_index).is_some_and(|(index, from)| index < from);
        let late =
            slot == self.to_slot && index.zip(self.to_index).is_some_and(|(index, to)| index >= to);
        (self.from_slot..=self.to_slot).contains(&slot) && !early && !late
    }

    fn passes(&self, _: &FilterContext, subject: Subject) -> bool {
        let (slot, index) = subject.position();
        self.contains(slot, index)
    }
}

impl Filter for SlotRangeFilter {
    hooks!();

    fn interest(&self) -> Option<Interest> {
        Some(Interest::all().with_slots(self.from_slot..=self.to_slot))
    }
}
