//! The pipes through which an account writer hears of more than writes.

use async_trait::async_trait;
use carbon_core::{
    account_deletion::AccountDeletionPipes,
    datasource::AccountDeletion,
    error::CarbonResult,
    filter::Filter,
    interest::Interest,
    pipeline::PipelineBuilder,
    processor::Processor,
    record::{RecordDecoder, RecordProcessorInputType},
    transaction::TransactionMetadata,
};
use solana_pubkey::Pubkey;

use crate::{
    commit::accounts::{
        commit::AccountChange,
        order::{Touch, Touches, touches},
    },
    processors::account_writer::AccountWriter,
};

/// Stages the accounts that each of the programs' transactions could write.
#[derive(Clone)]
struct TransactionPipe(AccountWriter);

/// Takes deletions, without asking a source for more accounts than the programs'.
struct DeletionPipe(AccountWriter);

impl AccountWriter {
    /// Adds pipes for the accounts' writes and deletions, and one that finds closes in the programs'
    /// transactions, since streams that select by owner leave most closes out.
    pub fn add_pipes(&self, builder: PipelineBuilder) -> PipelineBuilder {
        let transactions = TransactionPipe(self.clone());
        let mut builder =
            builder.account(self.clone(), self.clone()).records(transactions.clone(), transactions);
        builder.account_deletion_pipes.push(Box::new(DeletionPipe(self.clone())));
        builder
    }
}

impl RecordDecoder for TransactionPipe {
    type Record = Touch;

    fn decode_records(
        &self,
        transaction: &TransactionMetadata,
        records: &mut Vec<Touch>,
    ) -> CarbonResult<()> {
        records.extend(touches(transaction));
        Ok(())
    }

    fn interest(&self) -> Option<Interest> {
        RecordDecoder::interest(&self.0)
    }
}

impl Processor<RecordProcessorInputType<'_, Touch>> for TransactionPipe {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, Touch>) -> CarbonResult<()> {
        let touches =
            Touches { signature: input.metadata.signature, accounts: input.records.to_vec() };
        self.0.writer.stage_accounts(input.metadata.slot, AccountChange::Touches(touches));
        Ok(())
    }
}

#[async_trait]
impl AccountDeletionPipes for DeletionPipe {
    async fn run(&mut self, deletion: AccountDeletion) -> CarbonResult<()> {
        self.0.process(&deletion).await
    }

    fn filters(&self) -> &[Box<dyn Filter + 'static>] {
        &[]
    }

    fn watched_owners(&self) -> Option<Vec<Pubkey>> {
        Some(self.0.tables.decoder().programs().copied().collect())
    }
}
