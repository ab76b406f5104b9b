//! What awaits a commit, and when one is due.

use std::time::{Duration, Instant};

use super::{Pipeline, switch::Switch};
use crate::{
    call::RunScope,
    checkpoint::Checkpoint,
    error::CarbonResult,
    store::{Progress, Store},
};

/// Bounds the memory that staged rows take. A larger block is still committed whole.
const MAX_STAGED_ROWS: usize = 10_000;
/// Bounds the work that a crash costs.
const MAX_COMMIT_DELAY: Duration = Duration::from_secs(1);
/// An idle pipeline rests this many times as long as its last commit took before it makes the next.
/// So a backfill that waits for its source does not commit each block alone.
const REST_AFTER_COMMIT: u32 = 15;
/// Below the time between live blocks, which are therefore committed at once.
const MAX_REST: Duration = Duration::from_millis(200);

/// The finished blocks and updates since the last commit.
#[derive(Default)]
pub(super) struct Uncommitted {
    progress: Progress,
    since: Option<Instant>,
    rests_until: Option<tokio::time::Instant>,
}

impl Uncommitted {
    /// Notes that `slot` is done, and where that leaves the chain if it was a linked block.
    /// A lone account write has no slot here, since it says nothing of that slot's other contents.
    pub(super) fn add(&mut self, slot: Option<u64>, checkpoint: Option<Checkpoint>) {
        self.since.get_or_insert_with(Instant::now);
        if checkpoint.is_some() {
            self.progress.checkpoint = checkpoint;
        } else {
            self.progress.loose_slots.extend(slot);
        }
    }

    pub(super) fn is_due(&self, store: &dyn Store) -> bool {
        store.staged() >= MAX_STAGED_ROWS
            || self.since.is_some_and(|since| since.elapsed() >= MAX_COMMIT_DELAY)
    }

    /// When to commit, if nothing more arrives.
    pub(super) fn resting_until(&self) -> Option<tokio::time::Instant> {
        self.since.and(self.rests_until)
    }

    pub(super) fn is_rested(&self) -> bool {
        self.rests_until.is_none_or(|end| end <= tokio::time::Instant::now())
    }

    /// Waits for the jobs, flushes the pipes, drops the rows of an `unfinished` slot, and commits the rest.
    pub(super) async fn commit(
        &mut self,
        pipeline: &mut Pipeline,
        scope: &RunScope,
        unfinished: Option<u64>,
    ) -> CarbonResult<()> {
        scope.jobs.wait().await;
        pipeline.settle_late_failures(scope).await?;
        if let Some(handler) = &mut pipeline.additions.block_handler {
            handler.flush().await?;
        }
        pipeline.flush_pipes().await?;
        let Self { mut progress, since, .. } = std::mem::take(self);
        if let Some(store) = &mut pipeline.additions.store {
            if let Some(slot) = unfinished {
                // A finished block of that slot would lose its rows, and still be passed.
                if progress
                    .checkpoint
                    .as_ref()
                    .and_then(Checkpoint::tip)
                    .is_some_and(|tip| tip.slot >= slot)
                {
                    return Ok(());
                }
                store.discard(slot);
                progress.loose_slots.remove(&slot);
            }
            if since.is_some() || store.staged() > 0 {
                progress.chain_tip = scope.monitor.chain_tip();
                let started = Instant::now();
                store.commit(&progress).await?;
                let took = started.elapsed();
                scope.monitor.commit_time.record(took.as_secs_f64());
                self.rests_until =
                    Some(tokio::time::Instant::now() + MAX_REST.min(took * REST_AFTER_COMMIT));
            }
            pipeline.additions.uncommitted_slots.retain(|&slot| Some(slot) == unfinished);
        }
        scope.monitor.progress.send_if_modified(|now| {
            // Plain updates of the unfinished slot were counted as processed, and are now discarded.
            let slot = now.slot.filter(|&slot| Some(slot) != unfinished).or(now.committed_slot);
            std::mem::replace(&mut now.committed_slot, slot) != slot
        });
        Ok(())
    }
}

impl Pipeline {
    /// After an error nothing may be committed, since any uncommitted slot may be the job's.
    pub(super) async fn settle_late_failures(&mut self, scope: &RunScope) -> CarbonResult<()> {
        let has_store = self.additions.store.is_some();
        let mut switch = Switch::new(&mut self.additions.routes, &mut self.additions.store);
        for failure in scope.take_late() {
            switch.settle(failure).await;
        }
        switch.finish().into_result(has_store)
    }
}
