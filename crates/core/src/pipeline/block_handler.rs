//! Taking a pipeline's blocks whole, as an indexer does.

use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    block::{Block, Lineage},
    call::{READING_FOR, Subject},
    checkpoint::Checkpoint,
    datasource::{BlockDetails, Update},
    error::CarbonResult,
    interest::Interest,
    monitor::PipelineMonitor,
    transaction::SharedTransaction,
};

/// Is given each block whole, after the pipes have had its updates. It keeps its own position, so
/// its pipeline has no store. Most programs want `carbon_indexer::Indexer`, which is built on this.
#[async_trait]
pub trait BlockHandler: Send + Sync {
    /// The transactions that it reads. It may be given others too.
    fn interest(&self) -> Interest;

    /// Where the pipeline's source goes on from.
    fn checkpoint(&self) -> Checkpoint;

    /// Takes the next block. It may finish with it later. An error ends the run, here and below.
    async fn apply(&mut self, block: SharedBlock) -> CarbonResult<()>;

    /// Undoes the blocks above the tip of `checkpoint`, which lost a fork.
    async fn undo(&mut self, checkpoint: &Checkpoint) -> CarbonResult<()>;

    /// Returns once it has finished with every block. It is called before a fork, at the end, and
    /// when a link asks.
    async fn flush(&mut self) -> CarbonResult<()>;
}

/// A block whose transactions are shared with any pipe that kept them.
#[derive(Debug)]
#[non_exhaustive]
pub struct SharedBlock {
    /// The slot that it filled.
    pub slot: u64,
    /// The slot of its parent, if its source says.
    pub parent_slot: Option<u64>,
    /// Where it stands, if it is linked.
    pub lineage: Option<Lineage>,
    /// Where the chain stands after it, unless its source proves nothing.
    pub checkpoint: Option<Checkpoint>,
    /// Its details, if its source gives them.
    pub details: Option<BlockDetails>,
    /// Its transactions, in order.
    pub transactions: Vec<SharedTransaction>,
    monitor: Arc<PipelineMonitor>,
}

impl SharedBlock {
    /// Runs `work`, on any thread, so that what it leaves undecoded is counted for the pipeline.
    pub fn read<T>(&self, work: impl FnOnce() -> T) -> T {
        READING_FOR.sync_scope(Arc::clone(&self.monitor), work)
    }

    /// As yet with none of the updates of `block`.
    pub(super) fn like(
        block: &Block,
        checkpoint: Option<Checkpoint>,
        monitor: Arc<PipelineMonitor>,
    ) -> Self {
        Self {
            slot: block.slot(),
            parent_slot: block.parent_slot(),
            lineage: block.lineage().copied(),
            checkpoint,
            details: None,
            transactions: Vec::with_capacity(block.updates().len()),
            monitor,
        }
    }

    pub(super) fn add(&mut self, subject: &Subject) {
        match subject {
            Subject::Transaction(shared, _) => self.transactions.push(shared.clone()),
            Subject::Other(Update::BlockDetails(details)) => self.details = Some(details.clone()),
            Subject::Other(_) => {}
        }
    }
}
