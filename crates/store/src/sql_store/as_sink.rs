//! The sink of an indexer.

use async_trait::async_trait;
use carbon_core::checkpoint::Checkpoint;
use carbon_table::{Batch, Claim, Coverage, Sink, SinkError};

use crate::{commit::session::Commit, sql_store::SqlStore};

/// What is staged through its [`Writer`](crate::Writer), such as account writes, joins the commit of
/// the batch that has its slot.
#[async_trait]
impl Sink for SqlStore {
    async fn open(&mut self, claim: &Claim) -> Result<Coverage, SinkError> {
        for table in claim.datasets.iter().flat_map(|dataset| &dataset.tables) {
            self.writer.number_of(table);
        }
        self.open_session(None).await?;
        let claim = claim.clone();
        Ok(self.try_in_session(move |session, writer| session.take_claim(&claim, writer)).await?)
    }

    async fn commit(&mut self, batch: &Batch) -> Result<(), SinkError> {
        let commit = Commit { batch: Some(batch.clone()), ..Commit::default() };
        Ok(self.commit_up_to(batch.extent.slots.last, commit).await?)
    }

    async fn undo(&mut self, above: &Checkpoint) -> Result<(), SinkError> {
        let above = above.clone();
        Ok(self.try_in_session(move |session, writer| session.rollback(&above, writer)).await?)
    }
}
