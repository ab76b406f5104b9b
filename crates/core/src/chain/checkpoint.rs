//! How far a chain has been followed, and what the next block means for it.

use crate::block::{BlockId, Lineage};

/// A proven run of blocks: its first slot, its finalized root, and the blocks above the root.
///
/// ```
/// use carbon_core::{block::{BlockId, Lineage}, checkpoint::{Checkpoint, Link}};
///
/// let id = |slot| BlockId { slot, hash: [slot as u8; 32].into() };
/// let mut checkpoint = Checkpoint::starting_at(10);
/// checkpoint.advance(&Lineage::new(id(10), id(9), 10));
///
/// // Slots 11 to 13 were skipped only if 14 says so.
/// assert_eq!(checkpoint.link(&Lineage::new(id(14), id(10), 10)), Link::Next);
/// assert_eq!(checkpoint.link(&Lineage::new(id(14), id(12), 10)), Link::Gap);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checkpoint {
    first_slot: Option<u64>,
    base: Option<BlockId>,
    root: Option<BlockId>,
    unfinalized: Vec<BlockId>,
}

/// What to do with a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// It was applied before, or lost to a finalized block: drop it.
    Seen,
    /// It extends the tip: apply it.
    Next,
    /// It extends this earlier block: undo everything above that, then apply it.
    Fork(BlockId),
    /// It extends nothing known: reopen the source at [`Checkpoint::resume_slot`].
    Gap,
}

impl Checkpoint {
    /// Nothing applied yet, and every block from `first_slot` on is owed.
    ///
    /// The default checkpoint instead starts wherever its first block is.
    pub fn starting_at(first_slot: u64) -> Self {
        Self { first_slot: Some(first_slot), ..Self::default() }
    }

    /// The checkpoint that a store saved. `unfinalized` is in ascending order.
    pub fn restore(first_slot: u64, root: Option<BlockId>, unfinalized: Vec<BlockId>) -> Self {
        Self { first_slot: Some(first_slot), base: None, root, unfinalized }
    }

    /// The same, with the [`base`](Self::base) that a store saved.
    #[must_use]
    pub fn with_base(self, base: Option<BlockId>) -> Self {
        Self { base, ..self }
    }

    /// The parent of the run's first block. Two runs join if this is the earlier one's tip.
    pub fn base(&self) -> Option<BlockId> {
        self.base
    }

    /// The first slot of the run.
    pub fn first_slot(&self) -> Option<u64> {
        self.first_slot
    }

    /// The newest applied block that is final.
    pub fn root(&self) -> Option<BlockId> {
        self.root
    }

    /// The applied blocks above the root, oldest first.
    pub fn unfinalized(&self) -> &[BlockId] {
        &self.unfinalized
    }

    /// The newest applied block.
    pub fn tip(&self) -> Option<BlockId> {
        self.unfinalized.last().copied().or(self.root)
    }

    /// Where to open a source so that it covers everything that is not yet final.
    pub fn resume_slot(&self) -> Option<u64> {
        self.root.map(|root| root.slot.saturating_add(1)).or(self.first_slot)
    }

    /// Decides what `block` means here. All chain logic is in this function.
    pub fn link(&self, block: &Lineage) -> Link {
        let Lineage { id, parent, .. } = *block;
        let Some(first_slot) = self.first_slot else {
            return Link::Next;
        };
        if id.slot < first_slot {
            return Link::Gap;
        }
        if self.root.is_some_and(|root| id.slot <= root.slot) || self.unfinalized.contains(&id) {
            return Link::Seen;
        }
        // Slot 0 is its own parent.
        let opens_the_run = self.root.is_none() && (parent.slot < first_slot || id.slot == 0);
        let mut held = self.root.iter().chain(&self.unfinalized);
        let held_parent = held.find(|&&held| held.slot < id.slot && block.builds_on(held));
        let Some(parent) = held_parent.copied().or(opens_the_run.then_some(parent)) else {
            return Link::Gap;
        };
        match self.tip() {
            Some(tip) if tip != parent => Link::Fork(parent),
            _ => Link::Next,
        }
    }

    /// Moves the root to `slot` on a source's word, with no hash. `false` if it is there already.
    pub(crate) fn vouch_for(&mut self, slot: u64) -> bool {
        let is_new = self.resume_slot().is_none_or(|next| slot >= next);
        if is_new {
            self.first_slot.get_or_insert(slot);
            self.root = Some(BlockId { slot, hash: Default::default() });
        }
        is_new
    }

    /// Whether parent hashes prove the run, rather than a source's word.
    pub fn is_proven(&self) -> bool {
        self.root.is_none_or(|root| root.hash != Default::default())
    }

    /// Forgets the unfinalized blocks above `ancestor`.
    pub fn rewind(&mut self, ancestor: BlockId) {
        self.unfinalized.retain(|block| block.slot <= ancestor.slot);
    }

    /// Records a block for which [`link`](Self::link) says `Next`.
    pub fn advance(&mut self, block: &Lineage) {
        self.first_slot.get_or_insert(block.id.slot);
        if self.tip().is_none() {
            self.base = Some(block.parent);
        }
        self.unfinalized.push(block.id);
        if let Some(position) = self.unfinalized.iter().position(|&id| block.finalizes(id)) {
            self.root = self.unfinalized.drain(..=position).next_back();
        }
    }
}
