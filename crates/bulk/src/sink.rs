//! The sink that users hold.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use carbon_table::{
    Batch, Checkpoint, Claim, Coverage, SharedSink, Sink, SinkError, SinkPolicy,
    status::{Status, Tally},
};

use crate::{BulkError, Failure, Storage, ledger::Ledger, status, writer::Writer};

/// The [`Sink`] of a [`Storage`]. It takes only final blocks. Clones are one writer.
#[derive(Clone)]
pub struct BulkSink {
    policy: SinkPolicy,
    writer: Arc<Writer>,
}

impl BulkSink {
    /// A sink into `storage`. Nothing is read or made until it is opened.
    pub fn new(storage: impl Storage) -> Self {
        let mut policy = storage.policy();
        policy.can_undo = false;
        Self { policy, writer: Writer::new(Ledger::new(storage)).into() }
    }

    /// Commits once a batch has this many rows. More rows give larger files and take more memory.
    #[must_use]
    pub fn batch_rows(mut self, rows: usize) -> Self {
        self.policy.batch_rows = rows;
        self
    }

    /// The rows that this writer has committed.
    pub fn tally(&self) -> Tally {
        self.writer.tally()
    }

    /// Reads what it holds, changing nothing.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be reached, holds no index, or is of a newer format.
    pub async fn status(&self) -> Result<Status, BulkError> {
        status::read(&self.writer.ledger.briefly()).await.map_err(|cause| self.error(cause))
    }

    fn error(&self, cause: Failure) -> BulkError {
        BulkError { place: self.to_string(), cause }
    }
}

#[async_trait]
impl Sink for BulkSink {
    fn policy(&self) -> SinkPolicy {
        self.policy
    }

    async fn open(&mut self, claim: &Claim) -> Result<Coverage, SinkError> {
        Ok(self.writer.take_claim(claim).await.map_err(|cause| self.error(cause))?)
    }

    async fn commit(&mut self, batch: &Batch) -> Result<(), SinkError> {
        Ok(self.writer.commit_batch(batch).await.map_err(|cause| self.error(cause))?)
    }

    async fn undo(&mut self, _: &Checkpoint) -> Result<(), SinkError> {
        Err(self.error(Failure::lasting("it takes only final blocks, and cannot undo one")).into())
    }
}

#[async_trait]
impl SharedSink for BulkSink {
    fn another(&self) -> Self {
        Self { policy: self.policy, writer: Writer::new(self.writer.ledger.clone()).into() }
    }

    async fn id(&self) -> Result<String, SinkError> {
        Ok(self.writer.ledger.read().await.map_err(|cause| self.error(cause))?.id)
    }

    async fn held(&self) -> Result<Coverage, SinkError> {
        let read = async {
            let manifest = self.writer.ledger.read().await?;
            // The worker that committed them may have died since.
            self.writer.ledger.publish_all(&manifest).await?;
            Ok(manifest.coverage)
        };
        Ok(read.await.map_err(|cause| self.error(cause))?)
    }

    fn is_fenced(error: &SinkError) -> bool {
        error.downcast_ref().is_some_and(BulkError::is_fenced)
    }
}

impl fmt::Display for BulkSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.writer.ledger.storage.fmt(f)
    }
}
