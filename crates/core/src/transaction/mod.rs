//! A transaction as pipes share it, and the pipe that takes it whole.

pub mod logs;
pub(crate) mod nesting;
pub(crate) mod spare_strings;
pub mod trace;
pub mod transformers;

use std::{marker::PhantomData, sync::Arc};

use async_trait::async_trait;
use solana_hash::Hash;
use solana_instruction::{AccountMeta, Instruction};
use solana_message::VersionedMessage;
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction_status::TransactionStatusMeta;

use crate::{
    collection::InstructionDecoderCollection,
    datasource::TransactionUpdate,
    error::{CarbonResult, Error},
    filter::Filter,
    instruction::InstructionMetadata,
    processor::Processor,
};

/// A transaction, as every one of its instructions refers to it.
#[derive(Debug, Clone, Default)]
pub struct TransactionMetadata {
    /// The slot in which it landed.
    pub slot: u64,
    /// Its first signature.
    pub signature: Signature,
    /// Its first account.
    pub fee_payer: Pubkey,
    /// Status, balances, inner instructions and logs.
    pub meta: TransactionStatusMeta,
    /// The message that was signed.
    pub message: VersionedMessage,
    /// Its position in the block, if the source knows.
    pub index: Option<u64>,
    /// The block's Unix time, if the source knows.
    pub block_time: Option<i64>,
    /// The block's hash, if the source knows.
    pub block_hash: Option<Hash>,
}

impl TransactionMetadata {
    /// The key at `index`, counting static keys, then loaded writable, then loaded readonly.
    pub fn account_key(&self, index: u8) -> Option<&Pubkey> {
        self.account_keys().nth(index.into())
    }

    /// Its keys: the static ones, then those loaded as writable, then those loaded as readonly.
    pub fn account_keys(&self) -> impl Iterator<Item = &Pubkey> + Clone {
        let loaded = &self.meta.loaded_addresses;
        self.message.static_account_keys().iter().chain(&loaded.writable).chain(&loaded.readonly)
    }

    /// Its keys, and the owners and mints of its token balances. Some come more than once.
    pub fn addresses(&self) -> impl Iterator<Item = Pubkey> + Clone {
        let before = self.meta.pre_token_balances.iter().flatten();
        let balances = before.chain(self.meta.post_token_balances.iter().flatten());
        let texts = balances.flat_map(|balance| [&balance.owner, &balance.mint]);
        self.account_keys().copied().chain(texts.filter_map(|text| text.parse().ok()))
    }

    /// Whether it has lookup tables that the node did not resolve, so that some keys are unknown.
    pub fn has_unknown_keys(&self) -> bool {
        let lookups = self.message.address_table_lookups().unwrap_or_default();
        !lookups.is_empty() && self.meta.loaded_addresses.is_empty()
    }

    /// Whether `key` is among its keys, or may be, since the node did not resolve its lookups.
    pub fn may_name(&self, key: &Pubkey) -> bool {
        self.has_unknown_keys() || self.account_keys().any(|it| it == key)
    }

    /// The key at `index`, with the roles that the transaction gives it.
    pub fn account_meta(&self, index: u8) -> Option<AccountMeta> {
        let pubkey = *self.account_key(index)?;
        let Some(loaded) = usize::from(index).checked_sub(self.message.static_account_keys().len())
        else {
            return static_account_meta(&self.message, index);
        };
        let is_writable = loaded < self.meta.loaded_addresses.writable.len();
        Some(AccountMeta { pubkey, is_signer: false, is_writable })
    }

    /// Whether the node cut the logs short, so that log events may be missing.
    pub fn logs_are_truncated(&self) -> bool {
        logs::is_truncated(self)
    }
}

pub(crate) fn static_account_meta(message: &VersionedMessage, index: u8) -> Option<AccountMeta> {
    let (header, keys) = (message.header(), message.static_account_keys());
    let is_signer = index < header.num_required_signatures;
    let (class_end, readonly) = if is_signer {
        (header.num_required_signatures.into(), header.num_readonly_signed_accounts)
    } else {
        (keys.len(), header.num_readonly_unsigned_accounts)
    };
    let index = usize::from(index);
    // Carbon 2.0.0 applies the runtime's rule that a called program is read-only to legacy messages alone.
    let is_demoted =
        || matches!(message, VersionedMessage::Legacy(it) if it.demote_program_id(index));
    let is_writable = index + usize::from(readonly) < class_end && !is_demoted();
    Some(AccountMeta { pubkey: *keys.get(index)?, is_signer, is_writable })
}

impl TryFrom<TransactionUpdate> for TransactionMetadata {
    type Error = Error;

    fn try_from(update: TransactionUpdate) -> CarbonResult<Self> {
        SharedTransaction::try_from(update).map(|shared| Arc::unwrap_or_clone(shared.metadata))
    }
}

/// A [`TransactionUpdate`] moved behind an `Arc`, from which it can be rebuilt whole.
#[derive(Debug, Clone)]
pub struct SharedTransaction {
    metadata: Arc<TransactionMetadata>,
    signatures: Vec<Signature>,
    is_vote: bool,
}

impl SharedTransaction {
    /// Hands back an update that has no fee payer.
    pub(crate) fn share(update: Box<TransactionUpdate>) -> Result<Self, Box<TransactionUpdate>> {
        match update.transaction.message.static_account_keys().first() {
            Some(&fee_payer) => Ok(Self::paid_by(fee_payer, *update)),
            None => Err(update),
        }
    }

    fn paid_by(fee_payer: Pubkey, update: TransactionUpdate) -> Self {
        let VersionedTransaction { signatures, message } = update.transaction;
        let metadata = TransactionMetadata {
            slot: update.slot,
            signature: update.signature,
            fee_payer,
            meta: update.meta,
            message,
            index: update.index,
            block_time: update.block_time,
            block_hash: update.block_hash,
        };
        Self { metadata: Arc::new(metadata), signatures, is_vote: update.is_vote }
    }

    /// The part that pipes see.
    pub fn metadata(&self) -> &Arc<TransactionMetadata> {
        &self.metadata
    }

    /// Whether it is a validator's vote.
    pub fn is_vote(&self) -> bool {
        self.is_vote
    }

    /// The update that this was made from. Copies it only if a pipe kept the metadata.
    pub fn into_update(self) -> TransactionUpdate {
        let metadata = Arc::unwrap_or_clone(self.metadata);
        let TransactionMetadata { message, meta, .. } = metadata;
        TransactionUpdate {
            signature: metadata.signature,
            transaction: VersionedTransaction { signatures: self.signatures, message },
            meta,
            is_vote: self.is_vote,
            slot: metadata.slot,
            index: metadata.index,
            block_time: metadata.block_time,
            block_hash: metadata.block_hash,
        }
    }
}

impl TryFrom<TransactionUpdate> for SharedTransaction {
    type Error = Error;

    fn try_from(update: TransactionUpdate) -> CarbonResult<Self> {
        let keys = update.transaction.message.static_account_keys();
        Ok(Self::paid_by(*keys.first().ok_or(Error::MissingFeePayer)?, update))
    }
}

/// What a transaction processor receives.
#[derive(Debug)]
pub struct TransactionProcessorInputType<'a, T> {
    /// The transaction.
    pub metadata: &'a Arc<TransactionMetadata>,
    /// The instructions that `T` recognises, in execution order. May be empty.
    pub instructions: &'a [(InstructionMetadata, T)],
}

/// The instructions that `T` recognises, in the order given.
pub fn parse_instructions_flat<T: InstructionDecoderCollection>(
    instructions: &[(InstructionMetadata, Instruction)],
) -> Vec<(InstructionMetadata, T)> {
    let parse = |(metadata, instruction): &(InstructionMetadata, Instruction)| {
        T::parse_instruction(instruction).map(|parsed| (metadata.clone(), parsed))
    };
    instructions.iter().filter_map(parse).collect()
}

/// A transaction pipe of any collection and processor.
#[async_trait]
pub trait TransactionPipes<'a>: Send + Sync {
    /// Processes one transaction, without applying the filters.
    async fn run(
        &mut self,
        metadata: Arc<TransactionMetadata>,
        instructions: &[(InstructionMetadata, Instruction)],
    ) -> CarbonResult<()>;

    /// The filters that guard this pipe.
    fn filters(&self) -> &[Box<dyn Filter + 'static>];

    /// Flushes the processor.
    async fn flush(&mut self) -> CarbonResult<()> {
        Ok(())
    }

    /// Tells the processor of a lost fork.
    async fn rollback(&mut self, _last_kept_slot: u64) -> CarbonResult<()> {
        Ok(())
    }
}

/// The collection `T` joined to a transaction processor.
pub struct TransactionPipe<T, P> {
    processor: P,
    filters: Vec<Box<dyn Filter>>,
    collection: PhantomData<fn() -> T>,
}

impl<T, P> TransactionPipe<T, P> {
    /// Joins the two parts.
    pub fn new(processor: P, filters: Vec<Box<dyn Filter>>) -> Self {
        Self { processor, filters, collection: PhantomData }
    }
}

#[async_trait]
impl<T, P> TransactionPipes<'_> for TransactionPipe<T, P>
where
    T: InstructionDecoderCollection,
    P: for<'a> Processor<TransactionProcessorInputType<'a, T>> + Send + Sync,
{
    async fn run(
        &mut self,
        metadata: Arc<TransactionMetadata>,
        instructions: &[(InstructionMetadata, Instruction)],
    ) -> CarbonResult<()> {
        let instructions = &parse_instructions_flat::<T>(instructions);
        let input = TransactionProcessorInputType { metadata: &metadata, instructions };
        self.processor.process(&input).await
    }

    fn filters(&self) -> &[Box<dyn Filter + 'static>] {
        &self.filters
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        self.processor.flush().await
    }

    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.processor.rollback(last_kept_slot).await
    }
}
