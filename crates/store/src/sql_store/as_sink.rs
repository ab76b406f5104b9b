//! The sink of an indexer.

use async_trait::async_trait;
use carbon_core::checkpoint::Checkpoint;
use carbon_table::{Batch, Claim, Coverage, SharedSink, Sink, SinkError};

use crate::{
    commit::session::{Commit, Session},
    error::StoreError,
    sql_store::SqlStore,
};

/// What is staged through its [`Writer`](crate::Writer), such as account writes, joins the commit of
/// the batch that has its slot.
#[async_trait]
impl Sink for SqlStore {
    async fn open(&mut self, claim: &Claim) -> Result<Coverage, SinkError> {
        for table in claim.datasets.iter().flat_map(|dataset| &dataset.tables) {
            self.writer.number_of(table);
        }
        // An indexer opens it for its tables, and right after for its slots. Checking hundreds of
        // tables once is enough.
        let has_slots = claim.datasets.iter().any(|dataset| !dataset.slots.is_empty());
        if !(has_slots && self.is_open_as_a_sink()) {
            self.open_session(None).await?;
        }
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

#[async_trait]
impl SharedSink for SqlStore {
    fn another(&self) -> Self {
        Self::new(&self.target.0).timeout(self.timeout)
    }

    async fn id(&self) -> Result<String, SinkError> {
        Ok(self.database_id().await.map_err(|error| error.cause_text())?)
    }

    async fn held(&self) -> Result<Coverage, SinkError> {
        Ok(self.coverage().await.map_err(|error| error.cause_text())?)
    }

    fn is_fenced(error: &SinkError) -> bool {
        error.downcast_ref().is_some_and(StoreError::is_fenced)
    }
}

impl SqlStore {
    fn is_open_as_a_sink(&self) -> bool {
        let session = self.session.try_lock();
        session.is_ok_and(|session| session.as_ref().is_some_and(Session::has_a_claim))
    }
}
