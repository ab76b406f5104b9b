//! Following the subscription, and noticing what it leaves out.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use carbon_core::{
    block::{BlockRequest, BlockSource},
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
    monitor::SourceMonitor,
};
use carbon_rpc::{Notice, Outbox, Rpc, RpcBlocks, Subscription, Websocket, reader::Reply};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcBlockSubscribeFilter;
use tokio::sync::mpsc::{self, Sender};
use tokio_util::sync::CancellationToken;

use crate::Filters;

/// How far the slots that a node reports may run ahead of the blocks that it has finalized.
const FINALITY_MARGIN: u64 = 150;
const REMEDY: &str = "`LiveBlocks::fill_gaps` would fetch them";

/// A block subscription that can fill its gaps.
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Clone)]
pub struct LiveBlocks {
    websocket: Websocket,
    filters: Filters,
    history: Option<Rpc>,
}

#[derive(Deserialize)]
struct Notification {
    slot: u64,
    /// Null when the node failed to read the block.
    block: Option<Box<RawValue>>,
    err: Option<serde_json::Value>,
}

struct Follower<'a> {
    history: Option<&'a Rpc>,
    commitment: CommitmentConfig,
    /// Whether the node leaves out blocks and transactions that do not name some address.
    is_filtered: bool,
    wanted: Interest,
    blocks: Outbox,
    transactions: Outbox,
    /// The first slot that has been neither sent nor reported lost.
    next: Option<u64>,
}

impl LiveBlocks {
    /// The blocks that `filters` select.
    pub fn new(websocket: Websocket, filters: Filters) -> Self {
        Self { websocket, filters, history: None }
    }

    /// Fetches whatever the subscription misses from `rpc`, in order, or fails naming the slot.
    #[must_use]
    pub fn fill_gaps(self, rpc: Rpc) -> Self {
        Self { history: Some(rpc), ..self }
    }

    async fn run(&self, outbox: Outbox, mut wanted: Interest) -> CarbonResult<()> {
        let config = self.filters.block_subscribe_config.clone().unwrap_or_default();
        let asked = config.commitment.unwrap_or_default();
        let commitment = if asked.is_finalized() { asked } else { CommitmentConfig::confirmed() };
        let params = json!([self.filters.block_filter, {
            "commitment": commitment.commitment,
            "encoding": "base64",
            "transactionDetails": "full",
            "showRewards": config.show_rewards,
            "maxSupportedTransactionVersion": 1,
        }]);
        let mut subscription = Subscription::new(self.websocket.clone(), "blockSubscribe", params)?;
        let mut is_filtered = false;
        if let RpcBlockSubscribeFilter::MentionsAccountOrProgram(address) =
            &self.filters.block_filter
        {
            let address: Pubkey =
                address.parse().map_err(|_| failure(format!("{address:?} is not an address")))?;
            (subscription, wanted, is_filtered) =
                (subscription.with_heartbeat(), wanted.with_programs([address]), true);
        }
        let mut follower = Follower {
            history: self.history.as_ref(),
            commitment,
            is_filtered,
            wanted,
            blocks: outbox.measured(
                "block_subscribe_blocks_received_total",
                "block_subscribe_block_process_time_nanoseconds",
            ),
            transactions: outbox.measured(
                "block_subscribe_transactions_processed_total",
                "block_subscribe_transaction_process_time_nanoseconds",
            ),
            next: None,
        };
        loop {
            match subscription.next().await? {
                Notice::Value { json, .. } => follower.notified(&json).await?,
                Notice::Resumed(outage) if is_filtered => follower.resumed(outage).await?,
                _ => {}
            }
        }
    }
}

impl Follower<'_> {
    async fn notified(&mut self, json: &RawValue) -> CarbonResult<()> {
        let Notification { slot, block, err } = serde_json::from_str(json.get())
            .map_err(|error| failure(format!("a malformed notification: {error}")))?;
        if self.next.is_some_and(|next| slot < next) {
            return Ok(());
        }
        let owed_from = self.next.filter(|_| !self.is_filtered).unwrap_or(slot);
        let Some(block) = block else {
            if err.is_some_and(|it| it.get("UnsupportedTransactionVersion").is_some()) {
                return Err(failure(format!(
                    "block {slot} holds a transaction of a version newer than 1"
                )));
            }
            log::warn!("the node failed to read block {slot} for its subscribers");
            // Unfiltered, the node may yet repeat it, and the next block shows whether it did.
            self.next = Some(owed_from);
            return if self.is_filtered { self.fill(slot..=slot).await } else { Ok(()) };
        };
        let wanted = self.wanted.clone();
        let read = tokio::task::spawn_blocking(move || {
            Reply::parse(block.get().as_bytes())
                .and_then(|reply| Ok((reply.parent_slot(), reply.updates(slot, &wanted)?)))
        });
        let read = read.await.map_err(|panic| failure(panic.to_string()))?;
        let (parent, mut updates) =
            read.map_err(|error| failure(format!("block {slot}: {error}")))?;
        if let Some(parent) = parent.filter(|parent| (owed_from..slot).contains(parent)) {
            self.fill(owed_from..=parent).await?;
        }
        for update in updates.iter_mut().filter(|_| self.is_filtered) {
            // Its place in a filtered list is not its place in the block.
            if let Update::Transaction(transaction) = update {
                transaction.index = None;
            }
        }
        self.next = Some(slot.saturating_add(1));
        self.send(updates).await
    }

    /// Filtered blocks do not show a gap by their parents, so the whole outage is one.
    async fn resumed(&mut self, outage: RangeInclusive<u64>) -> CarbonResult<()> {
        if self.history.is_none() {
            SourceMonitor::current().missed(outage, REMEDY);
            return Ok(());
        }
        let first = outage.start().saturating_sub(FINALITY_MARGIN).max(self.next.unwrap_or(0));
        self.fill(first..=*outage.end()).await
    }

    async fn fill(&mut self, slots: RangeInclusive<u64>) -> CarbonResult<()> {
        let (first, last) = slots.into_inner();
        self.next = self.next.max(Some(last.saturating_add(1)));
        let Some(rpc) = self.history else {
            SourceMonitor::current().missed(first..=last, REMEDY);
            return Ok(());
        };
        let source =
            RpcBlocks::new(rpc.clone()).from_slot(first).to_slot(last).commitment(self.commitment);
        let (sender, mut blocks) = mpsc::channel(1);
        let this = &*self;
        let fetch = source.stream(BlockRequest::new(this.wanted.clone()), sender);
        let forward = async move {
            while let Some(block) = blocks.recv().await {
                // The first update is the block's details.
                if !this.is_filtered || block.updates().len() > 1 {
                    this.send(block.into_updates()).await?;
                }
            }
            Ok(())
        };
        let (fetched, sent): (_, CarbonResult<()>) = tokio::join!(fetch, forward);
        sent.and(fetched).inspect(|()| SourceMonitor::current().repaired_gap())
    }

    async fn send(&self, updates: Vec<Update>) -> CarbonResult<()> {
        for update in updates {
            let is_details = update.update_type() == UpdateType::BlockDetails;
            let outbox = if is_details { &self.blocks } else { &self.transactions };
            outbox.send(update).await?;
        }
        Ok(())
    }
}

fn failure(cause: String) -> Error {
    Error::FailedToConsumeDatasource(cause)
}

#[async_trait]
impl Datasource for LiveBlocks {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        self.consume_wanted(id, sender, token, self.default_interest()).await
    }

    async fn consume_wanted(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
        wanted: Interest,
    ) -> CarbonResult<()> {
        token.run_until_cancelled(self.run(Outbox::new(id, sender), wanted)).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction, UpdateType::BlockDetails]
    }

    fn default_interest(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}
