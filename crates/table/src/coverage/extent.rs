//! What one batch adds to a coverage.

use carbon_core::block::BlockId;
use solana_hash::Hash;

use super::{CommitNote, Ends, Fate, Proof, Scope, Span, Version};
use crate::{DatasetId, Selections, Slots};

/// The slots and datasets that a batch accounts for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// The slots, skipped ones included.
    pub slots: Slots,
    /// Why no block of them is missing. With [`Proof::Pruned`], the batch only removes their rows.
    pub proof: Proof,
    /// The datasets that were read.
    pub parts: Vec<Part>,
    /// The blocks in those slots. Only proven ones have their hashes.
    pub blocks: Vec<BlockId>,
    /// The parent of the first, if they are proven.
    pub parent: Option<BlockId>,
    /// The blocks at its ends, for final slots that are copied without their `blocks`.
    pub ends: Option<Ends>,
    /// The proven slots that have become final since the batch before. They may start before this one.
    pub finalized: Option<Branch>,
    /// Whether its rows come from a node's listing by address.
    pub is_listed: bool,
    /// Whether even rows that no coverage names are to be replaced.
    pub is_reindex: bool,
    /// The genesis hash of the source's chain, if it is known.
    pub genesis: Option<Hash>,
    /// The name under which `carbon status` lists the slots.
    pub cursor: Option<String>,
    /// When it was committed.
    pub commit: Option<CommitNote>,
    /// The times of those blocks that have one.
    pub times: Vec<SlotTime>,
}

/// One dataset, and which of its rows are read.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Part {
    /// The dataset.
    pub id: DatasetId,
    /// Its tables and transactions.
    pub scope: Scope,
    /// Whose rows the slots have once this is committed.
    pub selections: Selections,
    /// If set, only these rows are read. The others are held already, and stay.
    pub added: Option<Selections>,
}

/// Every block that one branch of the chain has in some slots.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Branch {
    /// The slots.
    pub slots: Slots,
    /// The blocks, in order.
    pub blocks: Vec<BlockId>,
}

/// Says that every block up to a slot was made by a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SlotTime {
    /// The slot.
    pub slot: u64,
    /// The Unix time.
    pub time: u64,
}

impl Part {
    /// Every table of the dataset `id`, from every transaction that succeeded.
    pub fn new(id: DatasetId) -> Self {
        Self { id, scope: Scope::default(), selections: Selections::default(), added: None }
    }

    /// The selections whose rows are read.
    pub fn selections_to_read(&self) -> &Selections {
        self.added.as_ref().unwrap_or(&self.selections)
    }
}

impl Extent {
    /// `parts` in `slots`, with no block yet.
    pub fn new(slots: Slots, proof: Proof, parts: Vec<Part>) -> Self {
        Self {
            slots,
            proof,
            parts,
            blocks: Vec::new(),
            parent: None,
            ends: None,
            finalized: None,
            is_listed: false,
            is_reindex: false,
            genesis: None,
            cursor: None,
            commit: None,
            times: Vec::new(),
        }
    }

    /// What `part` holds once the batch is committed, in order.
    pub fn spans(&self, part: &Part) -> Vec<Span> {
        let whole = Span {
            version: match part.id.version.as_str() {
                "" => Version::Unknown,
                known => Version::Known(known.into()),
            },
            scope: part.scope.clone(),
            selections: part.selections.ids(),
            is_listed: self.is_listed,
            cursor: self.cursor.clone(),
            commit: self.commit,
            ..Span::new(self.slots, self.proof)
        };
        if let Some(ends) = self.ends {
            return vec![Span { ends, ..whole }];
        }
        if self.proof != Proof::Proven {
            return vec![whole];
        }
        let last_final_slot = self.finalized.as_ref().map(|branch| branch.slots.last);
        let final_blocks = self.blocks.partition_point(|it| Some(it.slot) <= last_final_slot);
        let (final_blocks, others) = self.blocks.split_at(final_blocks);

        let mut spans = Vec::new();
        let mut rest = Some(self.slots);
        let mut parent = self.parent;
        if let Some(last_final) = last_final_slot
            && let Some(slots) = self.slots.before(last_final.saturating_add(1))
        {
            let last = final_blocks.last().copied();
            let ends = if last.is_some() { Ends::Blocks { parent, last } } else { Ends::NoBlock };
            spans.push(Span { slots, ends, ..whole.clone() });
            rest = self.slots.after(last_final);
            parent = last.or(parent);
        }
        for &block in others {
            let Some(slots) = rest.and_then(|rest| Slots::new(rest.first, block.slot)) else {
                break;
            };
            let ends = Ends::Blocks { parent, last: Some(block) };
            spans.push(Span { slots, ends, is_final: false, ..whole.clone() });
            rest = self.slots.after(block.slot);
            parent = Some(block);
        }
        spans
    }
}

impl Branch {
    /// What it means for `span`, which is not final, if this branch is the final one.
    pub(super) fn judge(&self, span: &Span) -> Option<Fate> {
        let own_block = span.ends.last();
        let first_within = self.blocks.partition_point(|block| block.slot < span.slots.first);
        let within = self.blocks.get(first_within).filter(|block| span.slots.contains(block.slot));
        match within {
            Some(&block) if Some(block) == own_block => Some(Fate::Final),
            Some(_) => Some(Fate::Lost),
            None => self.slots.contains(span.slots.last).then_some(Fate::Lost),
        }
    }
}
