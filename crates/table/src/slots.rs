//! Ranges of slots.

use std::{fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};

/// Consecutive slots, both ends included. It is never empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slots {
    /// The first.
    pub first: u64,
    /// The last.
    pub last: u64,
}

impl Slots {
    /// Every slot.
    pub const ALL: Self = Self { first: 0, last: u64::MAX };

    /// `None` if `first` is after `last`.
    pub fn new(first: u64, last: u64) -> Option<Self> {
        (first <= last).then_some(Self { first, last })
    }

    /// Just `slot`.
    pub fn one(slot: u64) -> Self {
        Self { first: slot, last: slot }
    }

    /// Whether `slot` is one of them.
    pub fn contains(self, slot: u64) -> bool {
        self.first <= slot && slot <= self.last
    }

    /// The slots that are in both.
    pub fn overlap(self, other: Self) -> Option<Self> {
        Self::new(self.first.max(other.first), self.last.min(other.last))
    }

    /// Whether any slot is in both.
    pub fn overlaps(self, other: Self) -> bool {
        self.overlap(other).is_some()
    }

    /// Whether `later` starts right after these.
    pub fn meets(self, later: Self) -> bool {
        self.last.checked_add(1) == Some(later.first)
    }

    /// The least range that holds both.
    #[must_use]
    pub fn hull(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    /// Those that come before `slot`.
    pub fn before(self, slot: u64) -> Option<Self> {
        Self::new(self.first, self.last.min(slot.checked_sub(1)?))
    }

    /// Those that come after `slot`.
    pub fn after(self, slot: u64) -> Option<Self> {
        Self::new(self.first.max(slot.checked_add(1)?), self.last)
    }

    /// What is left without `taken`, which come in the order of their first slots.
    pub fn without(self, taken: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut left = Vec::new();
        let mut rest = self;
        for taken in taken {
            left.extend(rest.before(taken.first));
            match rest.after(taken.last) {
                Some(after) => rest = after,
                None => return left,
            }
        }
        left.push(rest);
        left
    }

    /// The same slots as `ranges`, in order, and in as few ranges as can hold them.
    pub fn union(ranges: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut ranges = Vec::from_iter(ranges);
        ranges.sort();
        let mut union = Vec::<Self>::new();
        for slots in ranges {
            match union.last_mut() {
                Some(last) if last.overlaps(slots) || last.meets(slots) => *last = last.hull(slots),
                _ => union.push(slots),
            }
        }
        union
    }

    /// How many there are.
    pub fn count(self) -> u64 {
        (self.last - self.first).saturating_add(1)
    }
}

impl From<Slots> for RangeInclusive<u64> {
    fn from(slots: Slots) -> Self {
        slots.first..=slots.last
    }
}

impl fmt::Display for Slots {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            return write!(f, "{}", self.first);
        }
        write!(f, "{} to {}", self.first, self.last)
    }
}
