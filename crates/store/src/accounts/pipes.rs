//! The pipes through which an account writer hears of more than writes.

use async_trait::async_trait;
use carbon_core::{
    account_deletion::AccountDeletionPipes,
    datasource::AccountDeletion,
    error::CarbonResult,
    filter::Filter,
    interest::Interest,
    processor::Processor,
    record::{RecordDecoder, RecordProcessorInputType},
    transaction::TransactionMetadata,
};
use solana_pubkey::Pubkey;

use super::{
    AccountWriter,
    order::{Touch, Touches},
};
use crate::writer::Change;

/// Stages the accounts that each of the programs' transactions could write.
#[derive(Clone)]
pub(crate) struct TransactionPipe(pub(crate) AccountWriter);

/// Takes deletions, without asking a source for more accounts than the programs'.
pub(crate) struct DeletionPipe(pub(crate) AccountWriter);

pub(crate) fn touches(transaction: &TransactionMetadata) -> impl Iterator<Item = Touch> {
    let balances = transaction.meta.pre_balances.iter().zip(&transaction.meta.post_balances);
    (0..=u8::MAX).zip(balances).filter_map(|(index, (&before, &after))| {
        let account = transaction.account_meta(index)?;
        let is_emptied = before > 0 && after == 0;
        // One that is empty throughout was not made again, whatever was done with it.
        let could_be_written = account.is_writable && after > 0;
        (is_emptied || could_be_written).then_some(Touch { pubkey: account.pubkey, is_emptied })
    })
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
        self.0.writer.stage(input.metadata.slot, Change::Touches(touches));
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
        Some(self.0.decoder.programs().copied().collect())
    }
}
