//! Ascending updates, gathered into one unlinked block for each slot.

use std::ops::RangeInclusive;

use carbon_core::{block::Block, datasource::Update};

use crate::error::SourceError;

/// Gathers all the updates of a range of slots.
#[derive(Debug)]
pub struct SlotBatcher {
    /// From the slot that is open to the last.
    left: RangeInclusive<u64>,
    open: Vec<Update>,
}

impl SlotBatcher {
    /// For the updates of `slots`.
    pub fn new(slots: RangeInclusive<u64>) -> Self {
        Self { left: slots, open: Vec::new() }
    }

    /// Adds `update`, and returns the block that this shows to be whole.
    ///
    /// # Errors
    ///
    /// Fails if it is out of order or out of range, since a checkpoint would then drop it.
    pub fn push(&mut self, update: Update) -> Result<Option<Block>, SourceError> {
        let slot = update.slot();
        let (open_slot, last) = self.left.clone().into_inner();
        if !self.left.contains(&slot) {
            return Err(SourceError::new(format!(
                "the node gave a transaction of slot {slot} where slots {open_slot} to {last} were due"
            )));
        }
        let is_whole = slot > open_slot && !self.open.is_empty();
        let block = is_whole.then(|| Block::unlinked(open_slot, std::mem::take(&mut self.open)));
        self.left = slot..=last;
        self.open.push(update);
        Ok(block)
    }

    /// The rest, ending with a block for the last slot, so that a checkpoint reaches it.
    pub fn finish(self) -> impl Iterator<Item = Block> {
        let (open_slot, last) = self.left.into_inner();
        let open = (open_slot == last || !self.open.is_empty())
            .then(|| Block::unlinked(open_slot, self.open));
        open.into_iter().chain((open_slot < last).then(|| Block::unlinked(last, Vec::new())))
    }
}
