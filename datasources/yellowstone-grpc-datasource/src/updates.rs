//! Each update as it comes, and once.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, TransactionUpdate, Update, UpdateType},
    error::CarbonResult,
    metrics::MetricsRegistry,
    monitor::SourceMonitor,
    transformers::yellowstone::{account_update, transaction_update},
};
use carbon_source::{Outbox, RecentKeys, StreamOutbox};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;
use yellowstone_grpc_proto::geyser::{
    CommitmentLevel, SubscribeRequest, SubscribeRequestFilterAccounts,
    SubscribeRequestFilterTransactions, SubscribeUpdateAccountInfo, SubscribeUpdateBlock,
    subscribe_update::UpdateOneof,
};

use crate::{
    BlockFilters, Geyser,
    session::{Message, OWN_FILTER, Session, Start},
};

/// How many slots before the newest header a replay starts. A slot's transactions may trail its
/// header, and at `processed` forks interleave too.
const REWIND_WHEN_PROCESSED: u64 = 31;
const REWIND_OTHERWISE: u64 = 4;
/// A replay can overlap the live stream, so more is remembered than is rewound.
const REMEMBERED_WHEN_PROCESSED: usize = 150;
const REMEMBERED_OTHERWISE: usize = 32;
/// How many slots' write versions are kept.
const VERSIONED_SLOTS: usize = 8;
/// The most addresses that Yellowstone's sample limits allow, in the one filter that they allow.
const ADDRESSES_PER_FILTER: usize = 10;

/// The transactions and account writes that some filters select, with the least delay.
///
/// After an outage it replays from the last complete slot, and repeats nothing. A gap that the server
/// cannot replay is logged as an error and counted. An account's write that comes after a later one of
/// its slot is counted and left out, so that the last one sent is the last on chain.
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
    /// The slots of the newest headers. Some servers replay only from a slot that has a block.
    headers: BTreeSet<u64>,
    /// Anything below this slot was sent before this connection began.
    owed_from: Option<u64>,
    /// By slot, each account's newest write on this connection. Versions differ from node to node.
    write_versions: BTreeMap<u64, HashMap<Vec<u8>, u64>>,
    /// Whether this connection may replay less than was owed, and no header has come yet.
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
    pub fn transactions_of(mut self, addresses: impl IntoIterator<Item = impl ToString>) -> Self {
        let account_include = texts(addresses);
        let first = self.request.transactions.get_mut("of-0");
        if first.is_some_and(|first| merge(&mut first.account_include, &account_include)) {
            return self;
        }
        let name = format!("of-{}", self.request.transactions.len());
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
    pub fn accounts_of(mut self, owners: impl IntoIterator<Item = impl ToString>) -> Self {
        let owner = texts(owners);
        if self
            .request
            .accounts
            .get_mut("of-0")
            .is_some_and(|first| merge(&mut first.owner, &owner))
        {
            return self;
        }
        let name = format!("of-{}", self.request.accounts.len());
        let filter = SubscribeRequestFilterAccounts { owner, ..Default::default() };
        self.account_filters([(name, filter)].into())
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
            headers: BTreeSet::new(),
            owed_from: None,
            write_versions: BTreeMap::new(),
            has_skipped: false,
        };
        loop {
            reader.step().await?;
        }
    }
}

impl Reader<'_> {
    async fn step(&mut self) -> CarbonResult<()> {
        let owed_from = self.replay_from();
        let has_begun = self.session.reconnector.last_slot().is_some();
        let asked = owed_from.filter(|_| self.source.replays || !has_begun);
        let update = match self.session.next(asked, None).await? {
            Message::Connected(start) => {
                // A replay that is served repeats a header, which clears this.
                self.has_skipped |=
                    owed_from.is_some() && (start == Start::Tip || !self.headers.is_empty());
                self.owed_from = owed_from.filter(|_| !self.headers.is_empty());
                self.write_versions.clear();
                return Ok(());
            }
            Message::Transaction(update) => return self.transaction(update).await,
            Message::Update(update) => *update,
            Message::Paused => return Ok(()),
        };
        match update {
            UpdateOneof::Account(it) => self.account(it.account.unwrap_or_default(), it.slot).await,
            UpdateOneof::Block(block) => self.block(block).await,
            UpdateOneof::BlockMeta(header) => self.header(header.slot, header.parent_slot),
            _ => Ok(()),
        }
    }

    fn replay_from(&self) -> Option<u64> {
        let Some(newest) = self.headers.last() else { return self.first };
        let rewind =
            if self.source.is_processed() { REWIND_WHEN_PROCESSED } else { REWIND_OTHERWISE };
        self.headers.range(newest.saturating_sub(rewind)..).next().copied().max(self.first)
    }

    fn is_new(&mut self, slot: u64, key: impl std::hash::Hash) -> bool {
        let is_past = Some(slot) < self.source.request.from_slot
            || (!self.source.is_processed() && Some(slot) < self.owed_from)
            || self.sent.has_forgotten(slot);
        if is_past || !self.sent.insert(slot, key) {
            return false;
        }
        self.first.get_or_insert(slot);
        self.session.reconnector.alive(slot);
        true
    }

    async fn transaction(&mut self, update: Box<TransactionUpdate>) -> CarbonResult<()> {
        if !self.is_new(update.slot, update.signature) {
            return Ok(());
        }
        self.outbox.send(Update::Transaction(update)).await
    }

    async fn account(&mut self, info: SubscribeUpdateAccountInfo, slot: u64) -> CarbonResult<()> {
        // Not by write version, which differs from node to node.
        let unsigned_data = info.txn_signature.is_none().then_some(&info.data[..]);
        if !self.is_new(slot, (&info.pubkey, &info.txn_signature, info.lamports, unsigned_data)) {
            return Ok(());
        }
        if self.is_superseded(&info, slot) {
            let name = format!("{}account_updates_superseded_total", self.source.metric_prefix);
            let meaning = "Writes that came after a later one of their slot";
            MetricsRegistry::global().counter(&name, meaning).inc();
            return Ok(());
        }
        let update =
            account_update(info, slot).map_err(|error| self.session.malformed(slot, &error))?;
        self.outbox.send(update.into_update()).await
    }

    /// Whether a later write of the same slot has been sent, which this one would seem to replace.
    fn is_superseded(&mut self, write: &SubscribeUpdateAccountInfo, slot: u64) -> bool {
        let of_slot = self.write_versions.entry(slot).or_default();
        let newest = of_slot.entry(write.pubkey.clone()).or_default();
        *newest = write.write_version.max(*newest);
        let is_superseded = write.write_version < *newest;
        if self.write_versions.len() > VERSIONED_SLOTS {
            self.write_versions.pop_first();
        }
        is_superseded
    }

    async fn block(&mut self, block: SubscribeUpdateBlock) -> CarbonResult<()> {
        let block_hash = block.blockhash.parse().ok();
        for info in block.transactions {
            let mut update = transaction_update(info, block.slot)
                .map_err(|error| self.session.malformed(block.slot, &error))?;
            update.block_time = block.block_time.map(|it| it.timestamp);
            update.block_hash = block_hash;
            if self.source.keeps_failed_of_blocks || update.meta.status.is_ok() {
                self.transaction(update.into()).await?;
            }
        }
        for info in block.accounts {
            self.account(info, block.slot).await?;
        }
        Ok(())
    }

    fn header(&mut self, slot: u64, parent: u64) -> CarbonResult<()> {
        let newest = self.headers.last().copied();
        if Some(slot) <= newest {
            self.has_skipped = false;
            return Ok(());
        }
        self.session.reconnector.alive(slot);
        let owed_from = newest.map(|newest| newest + 1).or(self.first);
        // At `processed`, a stream that was joined at the tip is joined in the middle of a slot.
        let is_partial = std::mem::take(&mut self.has_skipped) && self.source.is_processed();
        let last_missed = if is_partial { slot } else { parent };
        self.first.get_or_insert(slot);
        self.headers.insert(slot);
        if self.headers.len() > REWIND_WHEN_PROCESSED as usize + 1 {
            self.headers.pop_first();
        }
        let Some(first_missed) = owed_from.filter(|&first| first <= last_missed) else {
            return Ok(());
        };
        // Nothing before this can be had, so no later replay should ask for it.
        self.first = Some(slot);
        if self.source.fails_on_gap {
            let cause = format!("slots {first_missed} to {last_missed} were not replayed");
            return Err(self.session.failure(&cause));
        }
        let remedy = "the server did not replay them, but `Follow` would fetch them";
        SourceMonitor::current().missed(first_missed..=last_missed, remedy);
        Ok(())
    }
}

/// Adds `more` to `addresses` if one filter can hold both, and says whether it did.
fn merge(addresses: &mut Vec<String>, more: &[String]) -> bool {
    // To a server, an empty list is everything.
    let fits = !addresses.is_empty()
        && !more.is_empty()
        && addresses.len() + more.len() <= ADDRESSES_PER_FILTER;
    if fits {
        addresses.extend_from_slice(more);
    }
    fits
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
