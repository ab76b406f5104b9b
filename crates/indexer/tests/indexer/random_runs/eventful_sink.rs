//! A store whose commits are where a run is killed, or the chain forks under it.

use std::sync::Arc;

use carbon_store::SqlStore;
use carbon_table::{Batch, Checkpoint, Claim, Coverage, Sink, SinkError, SinkPolicy, async_trait};

use super::chain::Chain;

pub(super) const KILLED: &str = "the test killed the run";

pub(super) struct EventfulSink {
    pub(super) store: SqlStore,
    /// The run ends instead of making one more commit than this.
    pub(super) commits_left: usize,
    /// It grows once its tip has been committed.
    pub(super) growing: Option<Arc<Chain>>,
}

#[async_trait]
impl Sink for EventfulSink {
    fn policy(&self) -> SinkPolicy {
        let mut policy = self.store.policy();
        policy.batch_rows = 3;
        policy
    }

    async fn open(&mut self, claim: &Claim) -> Result<Coverage, SinkError> {
        self.store.open(claim).await
    }

    async fn commit(&mut self, batch: &Batch) -> Result<(), SinkError> {
        self.commits_left = self.commits_left.checked_sub(1).ok_or(KILLED)?;
        self.store.commit(batch).await?;
        if let Some(chain) = self.growing.take_if(|chain| batch.extent.slots.last >= chain.tip()) {
            chain.grow();
        }
        Ok(())
    }

    async fn undo(&mut self, above: &Checkpoint) -> Result<(), SinkError> {
        self.store.undo(above).await
    }
}
