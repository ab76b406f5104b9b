//! Decoders that read a whole transaction into records.
//!
//! An instruction decoder sees neither the slot nor the logs. A record decoder sees both, so it
//! can choose a layout by slot and put log events in order among the calls. It reads the
//! transaction in place, through [`trace`](crate::trace) and [`logs`](crate::logs).

use std::sync::Arc;

use async_trait::async_trait;

use crate::{
    error::CarbonResult, filter::Filter, interest::Interest, processor::Processor,
    transaction::TransactionMetadata,
};

/// Reads any number of records from a transaction.
pub trait RecordDecoder: Send + Sync {
    /// What it reads.
    type Record: Send + Sync + 'static;

    /// Appends `transaction`'s records to `records`.
    ///
    /// # Errors
    ///
    /// An error fails the update like a processor's. What was appended is still processed.
    fn decode_records(
        &self,
        transaction: &TransactionMetadata,
        records: &mut Vec<Self::Record>,
    ) -> CarbonResult<()>;

    /// What this decoder can decode. `None` lets no source skip anything.
    fn interest(&self) -> Option<Interest> {
        None
    }
}

/// What a record processor receives, once for each transaction that has records.
#[derive(Debug)]
#[non_exhaustive]
pub struct RecordProcessorInputType<'a, T> {
    /// The transaction.
    pub metadata: &'a Arc<TransactionMetadata>,
    /// Its records.
    pub records: &'a [T],
}

#[async_trait]
pub(crate) trait RecordPipes: Send + Sync {
    async fn run(&mut self, metadata: &Arc<TransactionMetadata>) -> CarbonResult<()>;
    fn filters(&self) -> &[Box<dyn Filter>];
    fn interest(&self) -> Option<Interest>;
    async fn flush(&mut self) -> CarbonResult<()>;
    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()>;
}

pub(crate) struct RecordPipe<D, P> {
    pub(crate) decoder: D,
    pub(crate) processor: P,
    pub(crate) filters: Vec<Box<dyn Filter>>,
}

#[async_trait]
impl<D, T, P> RecordPipes for RecordPipe<D, P>
where
    D: RecordDecoder<Record = T>,
    T: Send + Sync + 'static,
    P: for<'a> Processor<RecordProcessorInputType<'a, T>> + Send + Sync,
{
    async fn run(&mut self, metadata: &Arc<TransactionMetadata>) -> CarbonResult<()> {
        let mut records = Vec::new();
        let decoded = self.decoder.decode_records(metadata, &mut records);
        if !records.is_empty() {
            let input = RecordProcessorInputType { metadata, records: &records };
            self.processor.process(&input).await?;
        }
        decoded
    }

    fn filters(&self) -> &[Box<dyn Filter>] {
        &self.filters
    }

    fn interest(&self) -> Option<Interest> {
        self.decoder.interest()
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        self.processor.flush().await
    }

    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.processor.rollback(last_kept_slot).await
    }
}
