//! What a sink must do when its coverage changes, and why it may not change.

use carbon_core::block::BlockId;
use solana_hash::Hash;

use crate::Slots;

/// What follows from a change of coverage.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "the sink must remove the rows that it names"]
pub struct Changes {
    /// The rows to remove, before any of the batch's are stored.
    pub removals: Vec<Removal>,
    /// The blocks that were held before they were final, and whose fate is now known.
    pub settled: Vec<Settled>,
}

/// The rows that a dataset has in some slots, in all its tables.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removal {
    /// The dataset's name. It may be one that the current run does not read.
    pub dataset: String,
    /// The slots.
    pub slots: Slots,
}

/// What became of one dataset's block.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settled {
    /// The dataset's name.
    pub dataset: String,
    /// The block.
    pub block: BlockId,
    /// What became of it.
    pub fate: Fate,
}

/// What becomes of a block that is not final.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It is final.
    Final,
    /// It lost a fork.
    Lost,
}

/// Why a batch cannot be added to a coverage.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CoverageError {
    /// The genesis hashes differ.
    #[error(
        "the database holds the chain with the genesis hash {held}, and the source serves {served}; \
         use another database"
    )]
    OtherChain {
        /// The coverage's.
        held: Hash,
        /// The batch's.
        served: Hash,
    },
    /// Two ranges meet, and the later does not build on the earlier.
    #[error(
        "the range from slot {first_slot} builds on block {} ({}), but the range before it ends with \
         block {} ({}); were they read from different chains?",
        parent.slot, parent.hash, last.slot, last.hash
    )]
    BrokenSeam {
        /// The first slot of the later range.
        first_slot: u64,
        /// The parent of its first block.
        parent: BlockId,
        /// The last block of the earlier range.
        last: BlockId,
    },
}

impl Changes {
    /// Whether the rows that `dataset` has in `slot` must go.
    pub fn removes(&self, dataset: &str, slot: u64) -> bool {
        self.removals.iter().any(|it| it.dataset == dataset && it.slots.contains(slot))
    }

    pub(super) fn remove(&mut self, dataset: &str, slots: Slots) {
        match self.removals.last_mut() {
            Some(last) if last.dataset == dataset && last.slots.meets(slots) => {
                last.slots = last.slots.hull(slots);
            }
            _ => self.removals.push(Removal { dataset: dataset.to_owned(), slots }),
        }
    }
}
