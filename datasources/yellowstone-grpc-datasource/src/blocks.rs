//! Whole linked blocks, put together from the updates that the pipeline wants.

use std::{convert::Infallible, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockId, BlockRequest, BlockSource, Chain, Lineage},
    datasource::{TransactionUpdate, Update},
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
    transformers::yellowstone::{ConversionError, ConversionResult, account_update, block_details},
};
use tokio::sync::mpsc::Sender;
use yellowstone_grpc_proto::geyser::{
    CommitmentLevel, SlotStatus, SubscribeRequest, SubscribeRequestFilterAccounts,
    SubscribeRequestFilterBlocks, SubscribeRequestFilterTransactions,
    subscribe_update::UpdateOneof,
};

use crate::{
    Geyser,
    assembler::{Assembler, SlotWrite, TooLate, WholeSlot},
    session::{Message, OWN_FILTER, Session},
    updates::texts,
};

/// How long the stream must be quiet after a sealed slot for that to be sent before the next begins.
const PAUSE_AFTER_A_SEAL: Duration = Duration::from_millis(50);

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

/// The state of one stream.
struct Reader<'a> {
    session: Session<'a>,
    assembler: Assembler,
    commitment: CommitmentLevel,
    /// The newest slot that has been sent, or else the first that is wanted.
    replay_from: Option<u64>,
    finalized_slot: u64,
    /// Cleared for good once the server gives two transactions of a block the same index.
    believes_indexes: bool,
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
        // A seal needs no addresses, but servers may refuse a filter that names none.
        let seals = SubscribeRequestFilterBlocks {
            account_include: texts(wanted.programs().into_iter().flatten().take(1)),
            include_transactions: Some(false),
            ..Default::default()
        };
        request.blocks.insert(own(), seals);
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
        let mut reader = Reader {
            session: Session::new(&self.endpoint, self.request(&request.interest))?,
            assembler: Assembler::default(),
            commitment: self.commitment,
            replay_from: request.from_slot.or(self.from_slot),
            finalized_slot: 0,
            believes_indexes: true,
        };
        let Err(error) = reader.run(&sender).await;
        let cannot_serve = reader.session.request_was_refused || reader.assembler.is_stuck();
        if request.has_fallback && cannot_serve {
            log::warn!("{}; going on without the stream", error.cause_text());
            return Ok(());
        }
        Err(error)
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

impl Reader<'_> {
    async fn run(&mut self, sender: &Sender<Block>) -> CarbonResult<Infallible> {
        loop {
            let pause = self.assembler.awaits_a_pause().then_some(PAUSE_AFTER_A_SEAL);
            match self.session.next(self.replay_from, pause).await? {
                Message::Connected(start) => {
                    self.assembler.connected(start);
                    let finalized = self.session.finalized_slot().await.unwrap_or(0);
                    self.finalized_slot = self.finalized_slot.max(finalized);
                }
                Message::Transaction(update) => self.take_transaction(update)?,
                Message::Update(update) => self.take(*update),
                Message::Paused => self.assembler.paused(),
            }
            while let Some(whole) = self.assembler.take_whole() {
                let slot = whole.header.slot;
                let block =
                    self.convert(whole).map_err(|error| self.session.malformed(slot, &error))?;
                sender.send(block).await.map_err(Error::receiver_closed)?;
                self.replay_from = self.replay_from.max(Some(slot));
            }
            if self.assembler.is_stuck() {
                return Err(self.session.failure("the server sends updates, but no block headers"));
            }
        }
    }

    fn take_transaction(&mut self, update: Box<TransactionUpdate>) -> CarbonResult<()> {
        let slot = update.slot;
        self.assembler.transaction(update).map_err(|TooLate| {
            self.session.failure(&format!(
                "a transaction of slot {slot} came after the server had moved on, so that block \
                 was delivered without it; index it again from a node"
            ))
        })
    }

    fn take(&mut self, update: UpdateOneof) {
        match update {
            UpdateOneof::Account(it) => {
                self.assembler.write(it.slot, it.account.unwrap_or_default())
            }
            UpdateOneof::Slot(it) if it.status == i32::from(SlotStatus::SlotFinalized) => {
                self.finalized_slot = self.finalized_slot.max(it.slot);
            }
            UpdateOneof::BlockMeta(header) => {
                self.session.reconnector.alive(header.slot);
                let finalized_slot = match self.commitment {
                    CommitmentLevel::Finalized => header.slot,
                    _ => self.finalized_slot,
                };
                self.assembler.header(header, finalized_slot);
            }
            UpdateOneof::Block(seal) => self.assembler.seal(seal.slot),
            _ => {}
        }
    }

    fn convert(&mut self, whole: WholeSlot) -> ConversionResult<Block> {
        let WholeSlot { header, finalized_slot, mut transactions, writes } = whole;
        let slot = header.slot;
        let parent_slot = header.parent_slot;
        let details = block_details(header)?;
        let (Some(hash), Some(parent_hash)) = (details.block_hash, details.previous_block_hash)
        else {
            return Err(ConversionError::MissingField("blockhash"));
        };
        let parent = BlockId { slot: parent_slot, hash: parent_hash };
        let lineage = Lineage::new(BlockId { slot, hash }, parent, finalized_slot);

        transactions.sort_by_key(|it| it.index);
        if self.believes_indexes
            && transactions.windows(2).any(|pair| pair[0].index == pair[1].index)
        {
            self.believes_indexes = false;
            let cause = format!(
                "two transactions of slot {slot} have one index, so none is kept from here on"
            );
            log::warn!("{}", self.session.reconnector.describe(&cause));
        }
        let block_time = details.block_time;
        let mut updates = vec![Update::BlockDetails(details)];
        for mut update in transactions {
            update.index = update.index.filter(|_| self.believes_indexes);
            update.block_time = block_time;
            update.block_hash = Some(hash);
            updates.push(Update::Transaction(update));
        }
        for SlotWrite { slot, write } in writes {
            updates.push(account_update(write, slot)?.into_update());
        }
        Ok(Block::linked(lineage, updates))
    }
}
