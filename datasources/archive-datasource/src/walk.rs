//! One stream of blocks: reading file after file in order, and checking that the blocks link.
//!
//! Neither an index nor a file's end is believed. A slot was skipped only if the next block's parent
//! lies before it.

use std::{num::NonZeroUsize, ops::RangeInclusive, sync::Arc, thread::available_parallelism};

use carbon_core::{
    block::{Block, BlockId, Lineage},
    datasource::Update,
    error::Error,
    interest::Interest,
};
use carbon_source::SourceError;
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use solana_hash::Hash;
use tokio::{sync::mpsc::Sender, task::spawn_blocking};

use crate::{
    archive::Archive,
    car::{BlockSections, Car},
    read::{ArchivedBlock, BlockReader},
};

pub(crate) struct Walk<'a> {
    archive: &'a Archive,
    reader: Arc<BlockReader>,
    requests: usize,
    sender: &'a Sender<Block>,
    slots: RangeInclusive<u64>,
    /// The first slot that is not yet accounted for.
    pub(crate) next: u64,
    /// The newest block that it has met, wanted or not.
    previous: Option<BlockId>,
    /// The size of the blocks that it has sent.
    bytes_sent: u64,
}

/// Why a walk ended before its last slot.
pub(crate) enum Stop {
    /// The archive has no file of this number.
    NoFile(u64),
    Failed(SourceError),
    ReceiverClosed(Error),
}

impl<'a> Walk<'a> {
    pub(crate) fn new(
        archive: &'a Archive,
        slots: RangeInclusive<u64>,
        reader: BlockReader,
        requests: usize,
        sender: &'a Sender<Block>,
    ) -> Self {
        let next = *slots.start();
        let reader = reader.into();
        Self { archive, reader, requests, sender, slots, next, previous: None, bytes_sent: 0 }
    }

    pub(crate) async fn run(&mut self) -> Result<(), Stop> {
        let first_number = self.archive.number_of(self.next).await?;
        let mut number = first_number;
        while !self.is_done() {
            let car = self.archive.open(number).await?.ok_or(Stop::NoFile(number))?;
            let start = if number == first_number {
                self.archive.seek(&car, self.next).await?
            } else {
                car.start
            };
            self.read_file(&car, start).await?;
            number += 1;
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.next > *self.slots.end()
    }

    async fn read_file(&mut self, car: &Car, start: u64) -> Result<(), Stop> {
        let mut blocks = read_blocks(car, start, self.requests, &self.reader);
        let mut offset = start;
        while !self.is_done()
            && let Some(block) = blocks.try_next().await?
        {
            let size = block.end - std::mem::replace(&mut offset, block.end);
            if block.slot >= self.next {
                self.take(car, block).await?;
                self.bytes_sent += size;
                self.estimate_what_is_left(car.file.size().saturating_sub(offset));
            } else if self.previous.is_none_or(|previous| previous.slot < block.slot) {
                self.previous = block.hash.map(|hash| BlockId { slot: block.slot, hash });
            }
        }
        Ok(())
    }

    async fn take(&mut self, car: &Car, block: ArchivedBlock) -> Result<(), Stop> {
        let ArchivedBlock { slot, parent_slot, hash, mut updates, .. } = block;
        // Slot 0 is its own parent.
        if slot > 0 && parent_slot >= self.next {
            let cause =
                format!("block {slot} builds on block {parent_slot}, which the archive lacks");
            return Err(car.error(cause).into());
        }
        if self.previous.is_some_and(|previous| previous.slot > parent_slot) {
            return Err(car
                .error(format!("block {slot} does not build on the one before it"))
                .into());
        }
        // A block past the end only proves that the slots before it were skipped.
        if let Some(hash) = hash.filter(|_| self.slots.contains(&slot)) {
            let parent_hash = match self.previous {
                _ if slot == 0 => hash,
                Some(previous) if previous.slot == parent_slot => previous.hash,
                _ => self.hash_of(parent_slot).await?,
            };
            if let Some(Update::BlockDetails(details)) = updates.first_mut() {
                details.previous_block_hash = Some(parent_hash);
            }
            let id = BlockId { slot, hash };
            let lineage = Lineage::new(id, BlockId { slot: parent_slot, hash: parent_hash }, slot);
            let sent = self.sender.send(Block::linked(lineage, updates)).await;
            sent.map_err(Error::receiver_closed).map_err(Stop::ReceiverClosed)?;
            self.previous = Some(id);
        }
        self.next = slot.saturating_add(1);
        Ok(())
    }

    /// For a parent in an earlier file. All zeros if the archive lacks it, which links by the slot alone.
    async fn hash_of(&self, slot: u64) -> Result<Hash, SourceError> {
        let Some(car) = self.archive.open(self.archive.number_of(slot).await?).await? else {
            return Ok(Hash::default());
        };
        let start = self.archive.seek(&car, slot).await?;
        let of_no_slot = BlockReader::new(u64::MAX..=u64::MAX, Interest::all());
        let mut blocks = read_blocks(&car, start, 1, &of_no_slot.into());
        while let Some(block) = blocks.try_next().await? {
            if block.slot >= slot {
                return Ok(block.hash.filter(|_| block.slot == slot).unwrap_or_default());
            }
        }
        Ok(Hash::default())
    }

    /// With no last slot, that is the rest of the file.
    fn estimate_what_is_left(&self, rest_of_the_file: u64) {
        let bytes_of_a_slot = self.bytes_sent / (self.next - self.slots.start()).max(1);
        let left = match *self.slots.end() {
            u64::MAX => rest_of_the_file,
            last => (last + 1).saturating_sub(self.next).saturating_mul(bytes_of_a_slot),
        };
        self.archive.progress().set_left(left);
    }
}

/// In order, though they are read on all cores.
fn read_blocks(
    car: &Car,
    start: u64,
    requests: usize,
    reader: &Arc<BlockReader>,
) -> BoxStream<'static, Result<ArchivedBlock, SourceError>> {
    let all_sections = car.blocks(start, requests);
    let car = car.clone();
    let reader = Arc::clone(reader);
    let read = move |sections: Result<BlockSections, SourceError>| {
        let car = car.clone();
        let reader = Arc::clone(&reader);
        spawn_blocking(move || reader.read(&sections?).map_err(|damage| car.error(damage)))
    };
    let cores = available_parallelism().map_or(1, NonZeroUsize::get);
    let blocks = all_sections.map(read).buffered(cores);
    blocks.map(|it| it.map_err(|panic| SourceError::new(panic.to_string()))?).boxed()
}

impl From<SourceError> for Stop {
    fn from(error: SourceError) -> Self {
        Self::Failed(error)
    }
}
