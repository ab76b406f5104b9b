//! A range of slots that is held in one way throughout.

use std::collections::BTreeSet;

use carbon_core::block::BlockId;
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::{SelectionId, Slots};

/// Consecutive slots of one dataset, all held in the same way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Span {
    /// The slots, skipped ones included.
    pub slots: Slots,
    /// Why we believe that no row is missing.
    pub proof: Proof,
    /// If not, it is one block that may yet lose a fork, with the skipped slots before it.
    pub is_final: bool,
    /// The version of the dataset that read it.
    pub version: Version,
    /// Which of the dataset's rows it has.
    pub scope: Scope,
    /// Whose rows it has; with none, everyone's. [`Coverage`](super::Coverage) has their lists.
    pub selections: BTreeSet<SelectionId>,
    /// Whether any of its rows came from a node's listing by address, and not from whole blocks.
    pub is_listed: bool,
    /// The blocks by which it joins its neighbours.
    pub ends: Ends,
    /// The name under which `carbon status` lists it. Files have none.
    pub cursor: Option<String>,
    /// The commit that last made it longer.
    pub commit: Option<CommitNote>,
}

/// Why a span is believed to be complete.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Proof {
    /// Each block names the one before it by hash.
    Proven,
    /// The source says that it left nothing out.
    Trusted,
    /// It is not: the rows came from files, and nothing is known of the slots between them.
    Unlinked,
    /// Its rows were removed for their age, and are not wanted again.
    Pruned,
}

/// Which version of a dataset read a span.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Version {
    /// This one.
    Known(String),
    /// It was stored before versions were recorded.
    Unknown,
    /// Files that another version read have replaced some of its rows.
    Mixed,
}

/// The blocks at the ends of a span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ends {
    /// Every slot was skipped.
    NoBlock,
    /// It may have blocks. What is not known is `None`.
    Blocks {
        /// The parent of its first block.
        parent: Option<BlockId>,
        /// Its last block.
        last: Option<BlockId>,
    },
}

/// When a commit was made, and how far the chain had come by then.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitNote {
    /// The Unix time.
    pub time: u64,
    /// The chain's newest slot, if the source knew it.
    pub chain_tip: Option<u64>,
}

impl Span {
    /// Final slots of the default scope, with nothing else known of them.
    pub fn new(slots: Slots, proof: Proof) -> Self {
        Self {
            slots,
            proof,
            is_final: true,
            version: Version::Unknown,
            scope: Scope::default(),
            selections: BTreeSet::new(),
            is_listed: false,
            ends: Ends::UNKNOWN,
            cursor: None,
            commit: None,
        }
    }

    /// Whether its slots need not be read for `scope`, as far as its own selections go.
    pub fn holds(&self, scope: &Scope) -> bool {
        match self.proof {
            Proof::Proven | Proof::Trusted => self.is_final && self.scope.covers(scope),
            Proof::Unlinked => false,
            Proof::Pruned => true,
        }
    }

    /// The part of it in `slots`, which must be some of its own.
    #[must_use]
    pub fn part(&self, slots: Slots) -> Self {
        let ends = match self.ends {
            Ends::Blocks { last: Some(last), .. } if last.slot < slots.first => Ends::NoBlock,
            Ends::Blocks { parent, last } => Ends::Blocks {
                // All but the last slot of a span that is not final were skipped.
                parent: parent.filter(|_| slots.first == self.slots.first || !self.is_final),
                last: last.filter(|last| last.slot <= slots.last),
            },
            Ends::NoBlock => Ends::NoBlock,
        };
        Self { slots, ends, ..self.clone() }
    }

    /// Takes in `later`, if that comes right after it and is held in the same way.
    pub(super) fn absorb(&mut self, later: &Self) -> bool {
        let is_alike = self.is_final
            && later.is_final
            && self.proof == later.proof
            && self.version == later.version
            && self.scope == later.scope
            && self.selections == later.selections
            && self.is_listed == later.is_listed
            && self.cursor == later.cursor;
        if !(is_alike && self.slots.meets(later.slots)) {
            return false;
        }
        self.slots = self.slots.hull(later.slots);
        self.commit = later.commit;
        self.ends = match (self.ends, later.ends) {
            (ends, Ends::NoBlock) | (Ends::NoBlock, ends) => ends,
            (Ends::Blocks { parent, .. }, Ends::Blocks { last, .. }) => {
                Ends::Blocks { parent, last }
            }
        };
        true
    }
}

impl Ends {
    /// Nothing is known of either end.
    pub const UNKNOWN: Self = Self::Blocks { parent: None, last: None };

    /// The parent of the first block, if it is known.
    pub fn parent(self) -> Option<BlockId> {
        if let Self::Blocks { parent, .. } = self { parent } else { None }
    }

    /// The last block, if it is known.
    pub fn last(self) -> Option<BlockId> {
        if let Self::Blocks { last, .. } = self { last } else { None }
    }
}
