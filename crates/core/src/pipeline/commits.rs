//! What awaits a commit, and when one is due.

use std::time::{Duration, Instant};

use super::Pipeline;
use crate::{
    checkpoint::Checkpoint,
    error::CarbonResult,
    store::{Progress, Store},
};

/// Bounds the memory that staged rows take. A larger block is still committed whole.
const MAX_STAGED_ROWS: usize = 10_000;
/// Bounds the work that a crash costs.
const MAX_COMMIT_DELAY: Duration = Duration::from_secs(1);

/// The finished blocks and updates since the last commit.
#[derive(Default)]
pub(super) struct Uncommitted {
    progress: Progress,
    since: Option<Instant>,
}

impl Uncommitted {
    /// Notes that `slot` is done, and where that leaves the chain if it was a linked block.
    pub(super) fn add(&mut self, slot: u64, checkpoint: Option<Checkpoint>) {
        self.since.get_or_insert_with(Instant::now);
        if checkpoint.is_some() {
            self.progress.checkpoint = checkpoint;
        } else {
            self.progress.loose_slots.insert(slot);
        }
    }

    pub(super) fn is_due(&self, store: &dyn Store) -> bool {
        store.staged() >= MAX_STAGED_ROWS
            || self.since.is_some_and(|since| since.elapsed() >= MAX_COMMIT_DELAY)
    }

    /// Flushes the pipes, drops the rows of an `unfinished` slot, and commits the rest.
    pub(super) async fn commit(
        &mut self,
        pipeline: &mut Pipeline,
        unfinished: Option<u64>,
    ) -> CarbonResult<()> {
        pipeline.flush_pipes().await?;
        let Self { mut progress, since } = std::mem::take(self);
        let Some(store) = &mut pipeline.additions.store else { return Ok(()) };
        if let Some(slot) = unfinished {
            store.discard(slot);
            progress.loose_slots.remove(&slot);
        }
        if since.is_none() && store.staged() == 0 {
            return Ok(());
        }
        store.commit(&progress).await
    }
}
