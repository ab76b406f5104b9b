//! One message: the format's version in a byte, a [`Label`] in Borsh, and a piece of a block's contents.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};
use carbon_core::{
    block::{BlockId, Lineage},
    checkpoint::Checkpoint,
};

/// Covers [`Label`] and [`contents`](crate::contents).
const FORMAT: u8 = 1;

type Id = (u64, [u8; 32]);

#[derive(Debug, Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Label {
    block: Id,
    parent: Id,
    finalized_slot: u64,
    /// From 0.
    pub(crate) part: u32,
    /// None, in a mark: it says that no block follows `parent` up to the slot of `block`.
    pub(crate) parts: u32,
    /// The publisher's checkpoint once this message is stored, so that both move as one.
    first_slot: Option<u64>,
    root: Option<Id>,
    unfinalized: Vec<Id>,
}

impl Label {
    pub(crate) fn new(
        lineage: &Lineage,
        (part, parts): (u32, u32),
        checkpoint: &Checkpoint,
    ) -> Self {
        let bytes = |id: &BlockId| (id.slot, id.hash.to_bytes());
        Self {
            block: bytes(&lineage.id),
            parent: bytes(&lineage.parent),
            finalized_slot: lineage.finalized_slot,
            part,
            parts,
            first_slot: checkpoint.first_slot(),
            root: checkpoint.root().as_ref().map(bytes),
            unfinalized: checkpoint.unfinalized().iter().map(bytes).collect(),
        }
    }

    /// The label of `message`, and its piece of the contents.
    pub(crate) fn read(message: &[u8]) -> io::Result<(Self, &[u8])> {
        match message.split_first() {
            Some((&FORMAT, mut rest)) => Ok((Self::deserialize(&mut rest)?, rest)),
            _ => Err(io::Error::other(format!(
                "it is not of format {FORMAT}; is the publisher a newer release?"
            ))),
        }
    }

    pub(crate) fn write(&self, piece: &[u8]) -> io::Result<Vec<u8>> {
        Ok([&[FORMAT][..], &borsh::to_vec(self)?, piece].concat())
    }

    pub(crate) fn slot(&self) -> u64 {
        self.block.0
    }

    pub(crate) fn lineage(&self) -> Lineage {
        Lineage::new(id(&self.block), id(&self.parent), self.finalized_slot)
    }

    pub(crate) fn checkpoint(&self) -> Checkpoint {
        let restore = |first| {
            Checkpoint::restore(
                first,
                self.root.as_ref().map(id),
                self.unfinalized.iter().map(id).collect(),
            )
        };
        self.first_slot.map(restore).unwrap_or_default()
    }
}

fn id(&(slot, hash): &Id) -> BlockId {
    BlockId { slot, hash: hash.into() }
}
