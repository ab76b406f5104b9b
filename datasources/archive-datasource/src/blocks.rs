//! The source, and its turns to another where the archive falls short.

use std::sync::Arc;

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::{CarbonResult, Error},
    follow::OpenSource,
    interest::{Interest, Wanted},
};
use carbon_source::SourceError;
use tokio::sync::mpsc::Sender;

use crate::{
    archive::{Archive, SLOTS_PER_EPOCH},
    read::BlockReader,
    walk::{Stop, Walk},
};

/// After a failure the fallback gives one slot, and this many times more after each further one in a row.
const DETOUR_GROWTH: u64 = 8;

/// The final blocks of a slot range, in order, from an [`Archive`].
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Clone)]
pub struct ArchiveBlocks {
    archive: Archive,
    from_slot: Option<u64>,
    last_slot: u64,
    concurrency: usize,
    wants_rewards: bool,
    fallback: Option<Arc<dyn BlockSource>>,
}

impl ArchiveBlocks {
    /// All blocks of an archive of files. One of epochs needs a first slot.
    pub fn new(archive: Archive) -> Self {
        Self {
            archive,
            from_slot: None,
            last_slot: u64::MAX,
            concurrency: 8,
            wants_rewards: true,
            fallback: None,
        }
    }

    /// Starts at this slot, unless a checkpoint is further.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { from_slot: Some(slot), ..self }
    }

    /// Ends with this slot. If it was skipped, the first block after it is read as proof.
    #[must_use]
    pub fn to_slot(self, slot: u64) -> Self {
        Self { last_slot: slot, ..self }
    }

    /// Sets how many requests of 8 MiB are in flight; 8 by default.
    #[must_use]
    pub fn concurrency(self, requests: usize) -> Self {
        Self { concurrency: requests.max(1), ..self }
    }

    /// Leaves out blocks' rewards, which are large at the turn of an epoch.
    #[must_use]
    pub fn without_rewards(self) -> Self {
        Self { wants_rewards: false, ..self }
    }

    /// Takes from `source` whatever the archive lacks or has damaged, with a warning. That is usually a
    /// node's blocks, or a `Follow`. Give it the same last slot.
    #[must_use]
    pub fn or_else(self, source: impl BlockSource + 'static) -> Self {
        Self { fallback: Some(Arc::new(source)), ..self }
    }

    fn walk<'a>(&'a self, from: u64, interest: &Interest, sender: &'a Sender<Block>) -> Walk<'a> {
        let mut reader = BlockReader::new(from..=self.last_slot, interest.clone());
        if !self.wants_rewards {
            reader = reader.without_rewards();
        }
        Walk::new(&self.archive, from..=self.last_slot, reader, self.concurrency, sender)
    }

    async fn alone(
        &self,
        from: u64,
        interest: &Interest,
        sender: &Sender<Block>,
    ) -> CarbonResult<()> {
        let mut walk = self.walk(from, interest, sender);
        let error = match walk.run().await {
            Ok(()) => return Ok(()),
            Err(Stop::NoFile(_))
                if self.last_slot == u64::MAX && !self.archive.has_whole_epochs() =>
            {
                return Ok(());
            }
            Err(Stop::NoFile(number)) => SourceError::new(format!(
                "{}, so nothing is known from slot {} on; end before that, or add a node",
                self.archive.lack_of(number),
                walk.next
            )),
            Err(Stop::Failed(error)) => error,
            Err(Stop::ReceiverClosed(error)) => return Err(error),
        };
        Err(error.into())
    }

    async fn beside(
        &self,
        fallback: &dyn BlockSource,
        mut from: u64,
        interest: &Interest,
        sender: &Sender<Block>,
    ) -> CarbonResult<()> {
        let mut detour = 1;
        loop {
            let mut walk = self.walk(from, interest, sender);
            let outcome = walk.run().await;
            self.archive.progress().set_left(0);
            let next = walk.next;
            if next > from {
                detour = 1;
            }
            let (cause, back_at) = match outcome {
                Ok(()) => return Ok(()),
                Err(Stop::NoFile(number)) => {
                    let next_epoch = (number + 1).saturating_mul(SLOTS_PER_EPOCH);
                    let back_at =
                        if self.archive.has_whole_epochs() { next_epoch } else { u64::MAX };
                    (self.archive.lack_of(number), back_at)
                }
                Err(Stop::Failed(error)) => (error.to_string(), next.saturating_add(detour)),
                Err(Stop::ReceiverClosed(error)) => return Err(error),
            };
            log::warn!("{cause}; reading the node from slot {next}");
            let mut request = BlockRequest::new(interest.clone());
            request.from_slot = Some(next);
            let Some(slot) = forward(OpenSource::new(fallback, request), back_at, sender).await?
            else {
                return Ok(());
            };
            from = slot;
            detour = SLOTS_PER_EPOCH.min(detour * DETOUR_GROWTH);
        }
    }
}

/// Sends blocks up to `back_at`, and returns the slot from which to try the archive again. It never
/// returns one in an epoch that has not ended, which no archive can have.
async fn forward(
    mut source: OpenSource<'_>,
    back_at: u64,
    sender: &Sender<Block>,
) -> CarbonResult<Option<u64>> {
    while let Some(block) = source.next().await? {
        let next = block.slot().saturating_add(1);
        let finalized_slot = block.lineage().map_or(0, |lineage| lineage.finalized_slot);
        sender.send(block).await.map_err(Error::receiver_closed)?;
        if next >= back_at && next / SLOTS_PER_EPOCH < finalized_slot / SLOTS_PER_EPOCH {
            return Ok(Some(next));
        }
    }
    Ok(None)
}

#[async_trait]
impl BlockSource for ArchiveBlocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let from = match request.from_slot.or(self.from_slot) {
            None => self.archive.first_slot().await?,
            slot => slot,
        };
        match (from, &self.fallback) {
            (Some(from), None) => self.alone(from, &request.interest, &sender).await,
            (Some(from), Some(other)) => {
                self.beside(&**other, from, &request.interest, &sender).await
            }
            (None, Some(other)) => other.stream(request, sender).await,
            (None, None) => {
                Err(SourceError::new("an archive has no tip to start at; give --from-slot").into())
            }
        }
    }

    fn chain(&self) -> Chain {
        self.from_slot.map_or(Chain::FromTip, Chain::FromSlot)
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(ArchiveBlocks, Transaction, BlockDetails);
