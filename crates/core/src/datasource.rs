//! Where updates come from, and what they hold.

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use solana_account::Account;
use solana_hash::Hash;
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use solana_transaction::versioned::VersionedTransaction;
use solana_transaction_status::{Rewards, TransactionStatusMeta};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

use crate::{block::BlockSource, error::CarbonResult, interest::Interest};

/// A producer of updates.
#[async_trait]
pub trait Datasource: Send + Sync {
    /// Sends updates, each tagged with `id`, until there are no more or the token is cancelled.
    ///
    /// Wait on a full channel; never drop an update. The source has ended when every clone of
    /// `sender` is dropped, so this may return at once and go on sending from a task.
    ///
    /// # Errors
    ///
    /// An error fails the run, once the other sources have ended.
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        cancellation_token: CancellationToken,
    ) -> CarbonResult<()>;

    /// The kinds of update that this source can send.
    fn update_types(&self) -> Vec<UpdateType>;

    /// The same data as whole blocks. A pipeline reads these instead of calling `consume`.
    fn block_source(&self) -> Option<Arc<dyn BlockSource>> {
        None
    }

    /// [`consume`](Self::consume) for a source that can leave out what no pipe wants, or that
    /// leaves out failed or vote transactions unless asked. A pipeline calls this one.
    async fn consume_wanted(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        cancellation_token: CancellationToken,
        _wanted: Interest,
    ) -> CarbonResult<()> {
        self.consume(id, sender, cancellation_token).await
    }

    /// Whether failed and vote transactions pass to pipes that do not say. Only those two parts
    /// of the result are read.
    fn default_interest(&self) -> Interest {
        self.block_source().map_or_else(Interest::all, |blocks| blocks.defaults())
    }

    /// Whether `consume` hands over a backlog after cancellation, and then returns.
    ///
    /// A draining pipeline waits for such a source. Any other has one second to finish sending.
    fn drains_on_shutdown(&self) -> bool {
        false
    }

    /// Whether `consume` itself parses a busy stream of transactions. They are then handed back to
    /// its task to be freed, which spares the allocator. For other sources that only costs time.
    fn parses_in_its_task(&self) -> bool {
        false
    }

    /// Called when a run of its pipeline is over, even one that failed before it read anything.
    fn run_ended(&self) {}
}

/// Names a datasource to filters and in messages.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct DatasourceId(Arc<str>);

impl DatasourceId {
    /// An id that equals no other.
    pub fn new_unique() -> Self {
        Self(uuid::Uuid::new_v4().to_string().into())
    }

    /// An id that equals every other of the same name.
    pub fn new_named(name: &str) -> Self {
        Self(name.into())
    }
}

impl fmt::Display for DatasourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One thing that happened on chain.
#[derive(Debug, Clone, PartialEq)]
pub enum Update {
    /// An account was written.
    Account(AccountUpdate),
    /// A transaction landed.
    Transaction(Box<TransactionUpdate>),
    /// An account was closed.
    AccountDeletion(AccountDeletion),
    /// A block was produced.
    BlockDetails(BlockDetails),
}

impl Update {
    /// Which kind of update this is.
    pub fn update_type(&self) -> UpdateType {
        match self {
            Self::Account(_) => UpdateType::AccountUpdate,
            Self::Transaction(_) => UpdateType::Transaction,
            Self::AccountDeletion(_) => UpdateType::AccountDeletion,
            Self::BlockDetails(_) => UpdateType::BlockDetails,
        }
    }

    /// Whether it is a transaction that ran, but whose inner instructions or logs the node did not
    /// give. One with no meta at all reads as such a transaction.
    ///
    /// A failed transaction never counts, since one that could not be loaded has neither.
    pub fn is_incomplete(&self) -> bool {
        let Self::Transaction(update) = self else { return false };
        let meta = &update.meta;
        meta.status.is_ok() && (meta.inner_instructions.is_none() || meta.log_messages.is_none())
    }

    /// The slot in which it happened.
    pub fn slot(&self) -> u64 {
        match self {
            Self::Account(update) => update.slot,
            Self::Transaction(update) => update.slot,
            Self::AccountDeletion(update) => update.slot,
            Self::BlockDetails(update) => update.slot,
        }
    }
}

/// The kinds of [`Update`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum UpdateType {
    /// [`Update::Account`].
    AccountUpdate,
    /// [`Update::Transaction`].
    Transaction,
    /// [`Update::AccountDeletion`].
    AccountDeletion,
    /// [`Update::BlockDetails`].
    BlockDetails,
}

/// An account's state after a write.
#[derive(Debug, Clone, PartialEq)]
pub struct AccountUpdate {
    /// The account's address.
    pub pubkey: Pubkey,
    /// Its new state.
    pub account: Account,
    /// The slot of the write.
    pub slot: u64,
    /// The transaction that wrote it, if the source knows.
    pub transaction_signature: Option<Signature>,
}

impl AccountUpdate {
    /// A deletion if the account has no lamports left, else an account update.
    pub fn into_update(self) -> Update {
        if self.account.lamports > 0 {
            return Update::Account(self);
        }
        Update::AccountDeletion(AccountDeletion {
            pubkey: self.pubkey,
            account: self.account,
            slot: self.slot,
            transaction_signature: self.transaction_signature,
        })
    }
}

/// The closing of an account.
#[derive(Debug, Clone, PartialEq)]
pub struct AccountDeletion {
    /// The address that was closed.
    pub pubkey: Pubkey,
    /// What was left of it.
    pub account: Account,
    /// The slot of the close.
    pub slot: u64,
    /// The transaction that closed it, if the source knows.
    pub transaction_signature: Option<Signature>,
}

/// A transaction and the result of running it.
#[derive(Debug, Clone, PartialEq)]
pub struct TransactionUpdate {
    /// Its first signature.
    pub signature: Signature,
    /// The transaction as it was signed.
    pub transaction: VersionedTransaction,
    /// Status, balances, inner instructions and logs.
    pub meta: TransactionStatusMeta,
    /// Whether it is a validator's vote.
    pub is_vote: bool,
    /// The slot in which it landed.
    pub slot: u64,
    /// Its position in the block, if the source knows.
    pub index: Option<u64>,
    /// The block's Unix time, if the source knows.
    pub block_time: Option<i64>,
    /// The block's hash, if the source knows.
    pub block_hash: Option<Hash>,
}

/// A block's header. Sources leave out what they do not know.
#[derive(Debug, Clone, PartialEq)]
pub struct BlockDetails {
    /// The slot that the block filled.
    pub slot: u64,
    /// Its hash.
    pub block_hash: Option<Hash>,
    /// Its parent's hash.
    pub previous_block_hash: Option<Hash>,
    /// The rewards paid in it.
    pub rewards: Option<Rewards>,
    /// Over how many blocks this epoch's rewards are paid.
    pub num_reward_partitions: Option<u64>,
    /// Its Unix time.
    pub block_time: Option<i64>,
    /// How many blocks precede it.
    pub block_height: Option<u64>,
}

/// A streaming source's report that it lost its connection and got it back.
#[derive(Debug, Clone)]
pub struct DatasourceDisconnection {
    /// The kind of source.
    pub source: String,
    /// When the connection was lost.
    pub disconnect_time: DateTime<Utc>,
    /// The last slot seen before.
    pub last_slot_before_disconnect: u64,
    /// The first slot seen after.
    pub first_slot_after_reconnect: u64,
    /// How many slots went by.
    pub missed_slots: u64,
}
