//! Whole linked blocks, put together from the updates that the pipeline wants.

use std::collections::BTreeMap;

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockId, BlockRequest, BlockSource, Chain, Lineage},
    datasource::Update,
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
    transformers::yellowstone::{
        ConversionError, ConversionResult, account_update, block_details, transaction_update,
    },
};
use tokio::sync::mpsc::Sender;
use yellowstone_grpc_proto::geyser::{
    CommitmentLevel, SlotStatus, SubscribeRequest, SubscribeRequestFilterAccounts,
    SubscribeRequestFilterTransactions, SubscribeUpdateAccountInfo, SubscribeUpdateBlockMeta,
    SubscribeUpdateTransactionInfo, subscribe_update::UpdateOneof,
};

use crate::{
    Geyser,
    session::{Message, OWN_FILTER, Session},
    updates::texts,
};

/// A server sends one slot at a time, so more than a few means that it sends no headers.
const MAX_OPEN_SLOTS: usize = 64;

/// Whole blocks with their time, subscribed to from the pipeline's interest.
///
/// It resumes from a store's checkpoint as far as the server can replay; with
/// [`Follow`](carbon_core::follow::Follow), from anywhere. Failed transactions reach only the pipes
/// that ask for them.
#[derive(Clone)]
pub struct GeyserBlocks {
    endpoint: Geyser,
    commitment: CommitmentLevel,
    from_slot: Option<u64>,
    has_accounts: bool,
}

/// A slot whose header has not come yet. A replay can repeat any part of it.
#[derive(Default)]
struct Open {
    transactions: BTreeMap<u64, SubscribeUpdateTransactionInfo>,
    /// The last write of each.
    accounts: BTreeMap<Vec<u8>, SubscribeUpdateAccountInfo>,
}

impl GeyserBlocks {
    /// Confirmed blocks from the tip on.
    pub fn new(endpoint: Geyser) -> Self {
        Self {
            endpoint,
            commitment: CommitmentLevel::Confirmed,
            from_slot: None,
            has_accounts: false,
        }
    }

    /// Reads finalized blocks. There is no `processed`, at which nothing says that a slot is whole.
    #[must_use]
    pub fn finalized(self) -> Self {
        Self { commitment: CommitmentLevel::Finalized, ..self }
    }

    /// Starts at this slot, unless a checkpoint is further.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { from_slot: Some(slot), ..self }
    }

    /// Ends each block with the last write of each account that the pipeline's owners own.
    #[must_use]
    pub fn with_accounts(self) -> Self {
        Self { has_accounts: true, ..self }
    }

    fn request(&self, wanted: &Interest) -> SubscribeRequest {
        let own = || OWN_FILTER.to_owned();
        let mut request = SubscribeRequest {
            commitment: Some(self.commitment.into()),
            blocks_meta: [(own(), Default::default())].into(),
            slots: [(own(), Default::default())].into(),
            ..Default::default()
        };
        // To a server, an empty list is everything.
        if wanted.programs().is_none_or(|programs| !programs.is_empty()) {
            let filter = SubscribeRequestFilterTransactions {
                vote: (!wanted.wants_votes()).then_some(false),
                failed: (!wanted.wants_failed()).then_some(false),
                account_include: texts(wanted.programs().into_iter().flatten()),
                ..Default::default()
            };
            request.transactions.insert(own(), filter);
        }
        if self.has_accounts && wanted.owners().is_none_or(|owners| !owners.is_empty()) {
            let owner = texts(wanted.owners().into_iter().flatten());
            request
                .accounts
                .insert(own(), SubscribeRequestFilterAccounts { owner, ..Default::default() });
        }
        request
    }
}

#[async_trait]
impl BlockSource for GeyserBlocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let mut session = Session::new(&self.endpoint, self.request(&request.interest))?;
        let mut owed_from = request.from_slot.or(self.from_slot);
        let (mut open, mut finalized, mut may_be_partial) =
            (BTreeMap::<u64, Open>::new(), 0, false);
        loop {
            let update = match session.next(owed_from).await? {
                Message::Connected(from_slot) => {
                    (open, may_be_partial) = (BTreeMap::new(), from_slot.is_none());
                    finalized = finalized.max(session.finalized_slot().await.unwrap_or(0));
                    continue;
                }
                Message::Update(update) => *update,
            };
            match update {
                UpdateOneof::Transaction(it) => {
                    let info = it.transaction.unwrap_or_default();
                    open.entry(it.slot).or_default().transactions.insert(info.index, info);
                }
                UpdateOneof::Account(it) => {
                    let info = it.account.unwrap_or_default();
                    open.entry(it.slot).or_default().accounts.insert(info.pubkey.clone(), info);
                }
                UpdateOneof::Slot(it) if it.status == i32::from(SlotStatus::SlotFinalized) => {
                    finalized = finalized.max(it.slot)
                }
                UpdateOneof::BlockMeta(header) => {
                    let (slot, contents) =
                        (header.slot, open.remove(&header.slot).unwrap_or_default());
                    session.lifeline.alive(slot);
                    // A stream that was joined at the tip may have been joined in the middle of a slot.
                    if std::mem::take(&mut may_be_partial) {
                        continue;
                    }
                    let finalized = if self.commitment == CommitmentLevel::Finalized {
                        slot
                    } else {
                        finalized
                    };
                    let block = contents
                        .close(header, finalized)
                        .map_err(|error| session.malformed(slot, &error))?;
                    sender.send(block).await.map_err(Error::receiver_closed)?;
                    owed_from = owed_from.max(Some(slot));
                    open.retain(|&other, _| other > slot);
                }
                _ => {}
            }
            if open.len() > MAX_OPEN_SLOTS {
                let cause =
                    session.lifeline.describe("the server sends updates, but no block headers");
                return Err(Error::FailedToConsumeDatasource(cause));
            }
        }
    }

    fn chain(&self) -> Chain {
        self.from_slot.map_or(Chain::FromTip, Chain::FromSlot)
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(
    GeyserBlocks,
    Transaction,
    BlockDetails,
    AccountUpdate,
    AccountDeletion
);

impl Open {
    fn close(self, header: SubscribeUpdateBlockMeta, finalized: u64) -> ConversionResult<Block> {
        let (slot, parent_slot) = (header.slot, header.parent_slot);
        let details = block_details(header)?;
        let (hash, parent_hash) = details
            .block_hash
            .zip(details.previous_block_hash)
            .ok_or(ConversionError::MissingField("blockhash"))?;
        let lineage = Lineage::new(
            BlockId { slot, hash },
            BlockId { slot: parent_slot, hash: parent_hash },
            finalized,
        );
        let block_time = details.block_time;
        let mut updates = vec![Update::BlockDetails(details)];
        for info in self.transactions.into_values() {
            let mut update = transaction_update(info, slot)?;
            (update.block_time, update.block_hash) = (block_time, Some(hash));
            updates.push(Update::Transaction(update.into()));
        }
        for info in self.accounts.into_values() {
            updates.push(account_update(info, slot)?.into_update());
        }
        Ok(Block::linked(lineage, updates))
    }
}
