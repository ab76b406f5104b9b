//! Whole blocks, and the sources that stream them.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use solana_hash::Hash;
use tokio::sync::mpsc::Sender;

use crate::{datasource::Update, error::CarbonResult, interest::Interest};

/// A position on the chain. A slot alone is not one, since forks can fill it differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlockId {
    /// The slot that the block filled.
    pub slot: u64,
    /// The block's hash.
    #[serde(with = "in_base58")]
    pub hash: Hash,
}

impl BlockId {
    /// Whether a final block that gives this as its parent builds on `block`.
    ///
    /// Archives hold some old blocks whose parent hash is all zeros. Those are linked by the slot
    /// alone, which only one final block can fill.
    pub fn names(self, block: Self) -> bool {
        self.slot == block.slot && (self.hash == block.hash || self.hash == Hash::default())
    }
}

mod in_base58 {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};
    use solana_hash::Hash;

    pub(super) fn serialize<S: Serializer>(hash: &Hash, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(hash)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Hash, D::Error> {
        String::deserialize(from)?.parse().map_err(Error::custom)
    }
}

/// Where a block stands on the chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lineage {
    /// The block itself.
    pub id: BlockId,
    /// The block that it builds on.
    pub parent: BlockId,
    /// The newest finalized slot that the source knows. At or above the block's own slot, it
    /// vouches that this block is final.
    pub finalized_slot: u64,
    /// The hash of the block in that slot, if the source has checked it.
    finalized_hash: Option<Hash>,
}

impl Lineage {
    /// Places `id` on top of `parent`.
    pub fn new(id: BlockId, parent: BlockId, finalized_slot: u64) -> Self {
        Self { id, parent, finalized_slot, finalized_hash: None }
    }

    /// The same, naming the finalized block by its hash too. Use it when finality is learned from
    /// another request than the block was, since that may have reached a node on another fork.
    #[must_use]
    pub fn with_finalized(self, finalized: BlockId) -> Self {
        Self { finalized_slot: finalized.slot, finalized_hash: Some(finalized.hash), ..self }
    }

    /// Whether `block` is its parent. See [`BlockId::names`].
    pub fn builds_on(&self, block: BlockId) -> bool {
        self.parent == block || (self.is_final() && self.parent.names(block))
    }

    fn is_final(&self) -> bool {
        self.finalized_slot >= self.id.slot
    }

    /// Whether this says that `block`, which is this one or an ancestor, is the newest final one.
    ///
    /// A finalized slot that is not on this branch says nothing for the blocks below it: the branch
    /// may be the one that lost.
    pub(crate) fn finalizes(&self, block: BlockId) -> bool {
        if self.is_final() {
            return block == self.id;
        }
        block.slot == self.finalized_slot && self.finalized_hash.is_none_or(|it| it == block.hash)
    }
}

/// One slot's updates, in block order. A pipeline never commits part of one.
#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    slot: u64,
    lineage: Option<Lineage>,
    parent_slot: Option<u64>,
    updates: Vec<Update>,
}

impl Block {
    /// A block that names its parent, so that gaps and forks can be seen.
    pub fn linked(lineage: Lineage, updates: Vec<Update>) -> Self {
        let parent_slot = Some(lineage.parent.slot);
        Self { slot: lineage.id.slot, lineage: Some(lineage), parent_slot, updates }
    }

    /// A final block that proves nothing about the slots around it.
    pub fn unlinked(slot: u64, updates: Vec<Update>) -> Self {
        Self { slot, lineage: None, parent_slot: None, updates }
    }

    /// Notes which slot an unlinked block gives as its parent's. That proves nothing.
    #[must_use]
    pub fn with_parent_slot(self, slot: Option<u64>) -> Self {
        Self { parent_slot: slot, ..self }
    }

    /// The slot of its parent, if its source says.
    pub fn parent_slot(&self) -> Option<u64> {
        self.parent_slot
    }

    /// The slot that it filled.
    pub fn slot(&self) -> u64 {
        self.slot
    }

    /// Where it stands, if it is linked.
    pub fn lineage(&self) -> Option<&Lineage> {
        self.lineage.as_ref()
    }

    /// Its updates, less any that no one wanted.
    pub fn updates(&self) -> &[Update] {
        &self.updates
    }

    /// How many of its transactions are [incomplete](Update::is_incomplete).
    pub fn incomplete_transactions(&self) -> usize {
        self.updates.iter().filter(|update| update.is_incomplete()).count()
    }

    /// Keeps only the updates that `keep` accepts.
    pub fn retain(&mut self, keep: impl FnMut(&Update) -> bool) {
        self.updates.retain(keep);
    }

    /// Takes its updates.
    pub fn into_updates(self) -> Vec<Update> {
        self.updates
    }
}

/// Streams blocks, parents first.
#[async_trait]
pub trait BlockSource: Send + Sync {
    /// Sends the blocks that `request` asks for, and returns after the last.
    ///
    /// A linked source sends every block, even one with no wanted update. It may repeat blocks,
    /// switch forks or leave a gap: the caller sorts that out, and calls this again to repair a
    /// gap. The caller stops the stream by dropping the future.
    ///
    /// # Errors
    ///
    /// An error fails the run. Retry what can be retried before returning one.
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()>;

    /// Whether the blocks are linked, and where they start when there is no checkpoint.
    fn chain(&self) -> Chain;

    /// Whether failed and vote transactions pass to pipes that do not say. Only those two parts
    /// of the result are read.
    fn defaults(&self) -> Interest {
        Interest::all()
    }
}

/// What a [`BlockSource`] can prove.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Chain {
    /// Final blocks in ascending order, with nothing known of what lies between.
    Unlinked,
    /// Linked blocks from this slot on.
    FromSlot(u64),
    /// Linked blocks from wherever the chain is now.
    FromTip,
    /// Unlinked blocks from this slot on, or from the tip. The source vouches that each is whole
    /// and that none is missing, so a pipeline resumes after the last one that it stored.
    Vouched(Option<u64>),
}

impl Chain {
    /// The slot at which the source starts when there is no checkpoint, if it names one.
    pub fn first_slot(self) -> Option<u64> {
        match self {
            Self::FromSlot(slot) | Self::Vouched(Some(slot)) => Some(slot),
            _ => None,
        }
    }
}

/// What a [`BlockSource`] is asked for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct BlockRequest {
    /// The first slot to send, if not the source's own start.
    pub from_slot: Option<u64>,
    /// Updates outside this may be left out.
    pub interest: Interest,
    /// Whether the caller can get the blocks elsewhere. If so, a source whose server cannot serve
    /// them should warn and end, rather than fail. It is opened again later.
    pub has_fallback: bool,
}

impl BlockRequest {
    /// Asks for `interest`, from the source's own start.
    pub fn new(interest: Interest) -> Self {
        Self { from_slot: None, interest, has_fallback: false }
    }
}

/// Makes a type that is a [`BlockSource`] and `Clone` a datasource too, of these kinds of update:
/// `datasource_of_blocks!(MyBlocks, Transaction, BlockDetails)`.
#[macro_export]
macro_rules! datasource_of_blocks {
    ($type:ty, $($kind:ident),*) => {
        const _: () = {
            use $crate::{
                __private::{CancellationToken, Sender, async_trait},
                datasource::{Datasource, DatasourceId, Update, UpdateType},
            };

            #[async_trait]
            impl Datasource for $type {
                async fn consume(
                    &self,
                    id: DatasourceId,
                    sender: Sender<(Update, DatasourceId)>,
                    token: CancellationToken,
                ) -> $crate::error::CarbonResult<()> {
                    $crate::ingestion::send_updates(self, id, sender, token).await
                }

                fn update_types(&self) -> Vec<UpdateType> {
                    vec![$(UpdateType::$kind),*]
                }

                fn block_source(&self) -> Option<::std::sync::Arc<dyn $crate::block::BlockSource>> {
                    Some(::std::sync::Arc::new(self.clone()))
                }
            }
        };
    };
}
