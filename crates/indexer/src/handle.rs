//! Stopping and watching an indexer from outside.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use carbon_core::pipeline::{PipelineHandle, Stage};
use tokio_util::sync::CancellationToken;

/// Controls one indexer. Clones control the same one.
#[derive(Debug, Clone, Default)]
pub struct IndexerHandle {
    stop: CancellationToken,
    /// At most two: one that fills the past, and one at the tip.
    running: Arc<Mutex<Vec<Running>>>,
}

/// How far an indexer has come in the oldest range that it is reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct IndexerProgress {
    /// The last slot that it has read.
    pub slot: u64,
    /// The last slot of the range; `u64::MAX` if it has no end.
    pub last_slot: u64,
    /// The chain's newest slot, if the source knows it.
    pub chain_tip: Option<u64>,
}

#[derive(Debug)]
struct Running {
    pipeline: PipelineHandle,
    last_slot: u64,
}

impl IndexerHandle {
    /// Cancel this to stop the run, which then commits what it has read. A signal cancels it too.
    pub fn stop_token(&self) -> &CancellationToken {
        &self.stop
    }

    /// `None` until a block has been read.
    pub fn progress(&self) -> Option<IndexerProgress> {
        let running = self.running();
        let Running { pipeline, last_slot } = running.iter().min_by_key(|it| it.last_slot)?;
        let slot = pipeline.progress().slot?;
        Some(IndexerProgress { slot, last_slot: *last_slot, chain_tip: pipeline.chain_tip() })
    }

    pub(crate) fn watch(&self, pipeline: PipelineHandle, last_slot: u64) {
        self.running().push(Running { pipeline, last_slot });
    }

    fn running(&self) -> MutexGuard<'_, Vec<Running>> {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        running
            .retain(|it| !matches!(it.pipeline.progress().stage, Stage::Finished | Stage::Failed));
        running
    }
}
