//! Each update as it comes, and once.

use std::collections::HashMap;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, TransactionUpdate, Update, UpdateType},
    error::{CarbonResult, Error},
    monitor::SourceMonitor,
    transformers::yellowstone::{account_update, transaction_update},
};
use carbon_rpc::{Outbox, RecentKeys, StreamOutbox};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;
use yellowstone_grpc_proto::geyser::{
    CommitmentLevel, SubscribeRequest, SubscribeRequestFilterAccounts,
    SubscribeRequestFilterTransactions, SubscribeUpdateAccountInfo, SubscribeUpdateBlock,
    SubscribeUpdateTransactionInfo, subscribe_update::UpdateOneof,
};

use crate::{
    BlockFilters, Geyser,
    session::{Message, OWN_FILTER, Session},
};

/// At `processed`, forks interleave and a slot's updates may trail its header.
const REWIND_WHEN_PROCESSED: u64 = 31;
/// A replay can overlap the live stream, so more is remembered than is rewound.
const REMEMBERED_WHEN_PROCESSED: usize = 150;
const REMEMBERED_OTHERWISE: usize = 8;

/// The transactions and account writes that some filters select, with the least delay.
///
/// After an outage it replays from the last complete slot, and repeats nothing. A gap that the server
/// cannot replay is logged as an error and counted.
#[derive(Clone)]
pub struct GeyserUpdates {
    endpoint: Geyser,
    request: SubscribeRequest,
    keeps_failed_of_blocks: bool,
    replays: bool,
    fails_on_gap: bool,
    metric_prefix: &'static str,
}

struct Reader<'a> {
    source: &'a GeyserUpdates,
    session: Session<'a>,
    outbox: StreamOutbox,
    sent: RecentKeys,
    /// The first slot that is owed: the start, or the first that anything came for.
    first: Option<u64>,
    /// The newest slot whose header has come.
    complete: Option<u64>,
    /// Whether this connection replays less than was owed, and no header has come yet.
    has_skipped: bool,
}

impl GeyserUpdates {
    /// Nothing yet, at `processed`.
    pub fn new(endpoint: Geyser) -> Self {
        Self {
            endpoint,
            request: SubscribeRequest::default(),
            keeps_failed_of_blocks: true,
            replays: true,
            fails_on_gap: false,
            metric_prefix: "yellowstone_grpc_",
        }
    }

    /// Adds the successful transactions, votes aside, that name any of `addresses`.
    #[must_use]
    pub fn transactions_of(self, addresses: impl IntoIterator<Item = impl ToString>) -> Self {
        let (name, account_include) =
            (format!("of-{}", self.request.transactions.len()), texts(addresses));
        let filter = SubscribeRequestFilterTransactions {
            vote: Some(false),
            failed: Some(false),
            account_include,
            ..Default::default()
        };
        self.transaction_filters([(name, filter)].into())
    }

    /// Adds the writes of the accounts that any of `owners` owns.
    #[must_use]
    pub fn accounts_of(self, owners: impl IntoIterator<Item = impl ToString>) -> Self {
        let name = format!("of-{}", self.request.accounts.len());
        self.account_filters(
            [(name, SubscribeRequestFilterAccounts { owner: texts(owners), ..Default::default() })]
                .into(),
        )
    }

    /// Adds the server's own kind of transaction filters, by name.
    #[must_use]
    pub fn transaction_filters(
        mut self,
        filters: HashMap<String, SubscribeRequestFilterTransactions>,
    ) -> Self {
        self.request.transactions.extend(filters);
        self
    }

    /// Adds the server's own kind of account filters, by name.
    #[must_use]
    pub fn account_filters(
        mut self,
        filters: HashMap<String, SubscribeRequestFilterAccounts>,
    ) -> Self {
        self.request.accounts.extend(filters);
        self
    }

    /// Adds the contents of whole blocks, whose transactions have a block time.
    #[must_use]
    pub fn block_filters(mut self, filters: BlockFilters) -> Self {
        self.request.blocks.extend(filters.filters);
        Self { keeps_failed_of_blocks: filters.failed_transactions != Some(false), ..self }
    }

    /// Reads at this commitment.
    #[must_use]
    pub fn commitment(mut self, commitment: CommitmentLevel) -> Self {
        self.request.commitment = Some(commitment.into());
        self
    }

    /// Starts at this slot, as far as the server can replay.
    #[must_use]
    pub fn from_slot(mut self, slot: u64) -> Self {
        self.request.from_slot = Some(slot);
        self
    }

    /// Rejoins at the tip after an outage, and reports the gap.
    #[must_use]
    pub fn without_replay(self) -> Self {
        Self { replays: false, ..self }
    }

    /// Fails on a gap, instead of reporting it and going on.
    #[must_use]
    pub fn fail_on_gap(self) -> Self {
        Self { fails_on_gap: true, ..self }
    }

    /// Starts its metrics' names with this, in place of `yellowstone_grpc_`.
    #[must_use]
    pub fn metric_prefix(self, metric_prefix: &'static str) -> Self {
        Self { metric_prefix, ..self }
    }

    fn is_processed(&self) -> bool {
        self.request.commitment() == CommitmentLevel::Processed
    }

    async fn run(&self, outbox: Outbox) -> CarbonResult<()> {
        let mut request = self.request.clone();
        // Headers say when a slot is complete, show gaps, and keep a quiet stream from seeming stalled.
        request.blocks_meta.insert(OWN_FILTER.into(), Default::default());
        let mut reader = Reader {
            source: self,
            session: Session::new(&self.endpoint, request)?,
            outbox: StreamOutbox::new(&outbox, self.metric_prefix),
            sent: RecentKeys::new(if self.is_processed() {
                REMEMBERED_WHEN_PROCESSED
            } else {
                REMEMBERED_OTHERWISE
            }),
            first: self.request.from_slot,
            complete: None,
            has_skipped: false,
        };
        loop {
            reader.step().await?;
        }
    }
}

impl Reader<'_> {
    async fn step(&mut self) -> CarbonResult<()> {
        let rewind = if self.source.is_processed() { REWIND_WHEN_PROCESSED } else { 0 };
        let owed_from = self.complete.map(|slot| slot.saturating_sub(rewind)).max(self.first);
        let has_begun = self.session.lifeline.last_slot().is_some();
        let update =
            match self.session.next(owed_from.filter(|_| self.source.replays || !has_begun)).await?
            {
                Message::Connected(from_slot) => {
                    self.has_skipped |= owed_from.is_some() && from_slot.is_none();
                    return Ok(());
                }
                Message::Update(update) => *update,
            };
        match update {
            UpdateOneof::Transaction(it) => {
                self.transaction(it.transaction.unwrap_or_default(), it.slot, |_| {}).await
            }
            UpdateOneof::Account(it) => self.account(it.account.unwrap_or_default(), it.slot).await,
            UpdateOneof::Block(block) => self.block(block).await,
            UpdateOneof::BlockMeta(header) => self.header(header.slot, header.parent_slot),
            _ => Ok(()),
        }
    }

    fn is_new(&mut self, slot: u64, key: impl std::hash::Hash) -> bool {
        let is_past = !self.source.is_processed() && Some(slot) <= self.complete;
        if is_past || Some(slot) < self.source.request.from_slot || !self.sent.insert(slot, key) {
            return false;
        }
        self.first.get_or_insert(slot);
        self.session.lifeline.alive(slot);
        true
    }

    async fn transaction(
        &mut self,
        info: SubscribeUpdateTransactionInfo,
        slot: u64,
        finish: impl FnOnce(&mut TransactionUpdate),
    ) -> CarbonResult<()> {
        if !self.is_new(slot, &info.signature) {
            return Ok(());
        }
        let mut update =
            transaction_update(info, slot).map_err(|error| self.session.malformed(slot, &error))?;
        finish(&mut update);
        self.outbox.send(Update::Transaction(update.into())).await
    }

    async fn account(&mut self, info: SubscribeUpdateAccountInfo, slot: u64) -> CarbonResult<()> {
        // Not by write version, which differs from node to node.
        let unsigned_data = info.txn_signature.is_none().then_some(&info.data[..]);
        if !self.is_new(slot, (&info.pubkey, &info.txn_signature, info.lamports, unsigned_data)) {
            return Ok(());
        }
        let update =
            account_update(info, slot).map_err(|error| self.session.malformed(slot, &error))?;
        self.outbox.send(update.into_update()).await
    }

    async fn block(&mut self, block: SubscribeUpdateBlock) -> CarbonResult<()> {
        let place = (block.block_time.map(|it| it.timestamp), block.blockhash.parse().ok());
        for info in block.transactions {
            if self.source.keeps_failed_of_blocks
                || info.meta.as_ref().is_none_or(|meta| meta.err.is_none())
            {
                self.transaction(info, block.slot, |it| (it.block_time, it.block_hash) = place)
                    .await?;
            }
        }
        for info in block.accounts {
            self.account(info, block.slot).await?;
        }
        Ok(())
    }

    fn header(&mut self, slot: u64, parent: u64) -> CarbonResult<()> {
        if Some(slot) <= self.complete {
            return Ok(());
        }
        self.session.lifeline.alive(slot);
        let owed_from = self.complete.map(|complete| complete + 1).or(self.first);
        // At `processed`, a stream that was joined at the tip is joined in the middle of a slot.
        let is_partial = std::mem::take(&mut self.has_skipped) && self.source.is_processed();
        let last_missed = if is_partial { slot } else { parent };
        (self.complete, self.first) = (Some(slot), self.first.or(Some(slot)));
        let Some(first_missed) = owed_from.filter(|&first| first <= last_missed) else {
            return Ok(());
        };
        // Nothing before this can be had, so no later replay should ask for it.
        self.first = Some(slot);
        if self.source.fails_on_gap {
            let cause = format!("slots {first_missed} to {last_missed} were not replayed");
            return Err(Error::FailedToConsumeDatasource(self.session.lifeline.describe(&cause)));
        }
        let remedy = "the server did not replay them, but `Follow` would fetch them";
        SourceMonitor::current().missed(first_missed..=last_missed, remedy);
        Ok(())
    }
}

pub(crate) fn texts(items: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

#[async_trait]
impl Datasource for GeyserUpdates {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        token.run_until_cancelled(self.run(Outbox::new(id, sender))).await.unwrap_or(Ok(()))
    }

    fn parses_in_its_task(&self) -> bool {
        true
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::AccountUpdate, UpdateType::Transaction, UpdateType::AccountDeletion]
    }
}
