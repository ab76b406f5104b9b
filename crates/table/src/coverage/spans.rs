//! One dataset's spans: in order, and never two on one slot.

use serde::{Deserialize, Serialize};

use super::{CoverageError, Ends, Proof, Span};
use crate::Slots;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Spans(pub(super) Vec<Span>);

impl Spans {
    /// Takes `slots` out, and returns what was there.
    pub(super) fn take(&mut self, slots: Slots) -> Vec<Span> {
        let start = self.0.partition_point(|span| span.slots.last < slots.first);
        let end = self.0.partition_point(|span| span.slots.first <= slots.last);
        let mut taken = Vec::new();
        let mut left = Vec::new();
        for span in &self.0[start..end] {
            // The skipped slots before a block that is not final are known only by that block.
            let before = span.slots.before(slots.first).filter(|_| span.is_final);
            left.extend(before.map(|part| span.part(part)));
            taken.extend(span.slots.overlap(slots).map(|part| span.part(part)));
            left.extend(span.slots.after(slots.last).map(|part| span.part(part)));
        }
        self.0.splice(start..end, left);
        taken
    }

    /// Puts `span` in place of whatever was in its slots.
    pub(super) fn put(&mut self, span: Span) {
        self.take(span.slots);
        let position = self.0.partition_point(|held| held.slots < span.slots);
        self.0.insert(position, span);
    }

    pub(super) fn join_alike(&mut self) {
        self.0.dedup_by(|later, earlier| earlier.absorb(later));
    }

    /// Checks that proven spans which meet in or beside `changed` are of one chain.
    pub(super) fn check_seams(&self, changed: Slots) -> Result<(), CoverageError> {
        let is_proven = |span: &Span| span.proof == Proof::Proven && span.is_final;
        let meet = |a: &Span, b: &Span| is_proven(a) && is_proven(b) && a.slots.meets(b.slots);
        for run in self.0.chunk_by(meet) {
            let with_blocks = run.iter().filter(|span| span.ends != Ends::NoBlock);
            for (earlier, later) in with_blocks.clone().zip(with_blocks.skip(1)) {
                let seam = Slots::one(earlier.slots.last).hull(Slots::one(later.slots.first));
                if let Some(last) = earlier.ends.last()
                    && let Some(parent) = later.ends.parent()
                    && seam.overlaps(changed)
                    && !parent.names(last)
                {
                    let first_slot = later.slots.first;
                    return Err(CoverageError::BrokenSeam { first_slot, parent, last });
                }
            }
        }
        Ok(())
    }
}
