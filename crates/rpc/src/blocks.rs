//! Whole blocks over HTTP, proven complete by their parents.
//!
//! A node's list of blocks silently omits what it lacks, and "skipped" also means "missing here".
//! So neither is believed: a slot was skipped only if the next block's parent lies before it.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockId, BlockRequest, BlockSource, Chain, Lineage},
    datasource::Update,
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
    metrics::{Counter, Histogram, MetricsRegistry},
    monitor::SourceMonitor,
};
use futures::{StreamExt, stream};
use serde::de::IgnoredAny;
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use tokio::{sync::mpsc::Sender, time::Instant};

use crate::{
    Position, Rpc, RpcError,
    reader::{ReadError, Reply},
    transport::{Class, Envelope, Failure, at_least_confirmed, spawn},
};

/// Long-term storage fails on larger ranges.
const SLOTS_PER_LISTING: u64 = 1_000;
const SKIPPED_OR_MISSING: [i64; 2] = [-32007, -32009];
/// Behind one URL there may be several nodes, of which only some lack a block.
const TRIES_FOR_A_PARENT: u32 = 3;
/// The buckets of the RPC sources' `_milliseconds` histograms.
pub const MILLISECOND_BUCKETS: [f64; 7] = [1.0, 10.0, 50.0, 100.0, 500.0, 1000.0, 5000.0];

/// The blocks of a slot range, in order. Past the tip it waits for them.
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Debug, Clone)]
pub struct RpcBlocks {
    rpc: Rpc,
    from_slot: Option<u64>,
    to_slot: Option<u64>,
    commitment: CommitmentConfig,
    concurrency: usize,
    poll_interval: Duration,
    trusts_node: bool,
    rewards: bool,
    position: Position,
}

/// The state of one stream.
struct Walk<'a> {
    source: &'a RpcBlocks,
    sender: Sender<Block>,
    interest: Arc<Interest>,
    /// The first slot that is not yet accounted for.
    next: u64,
    previous: Option<BlockId>,
    /// Slots that a child named as its parent, whatever the listing says.
    must_exist: BTreeSet<u64>,
    fetched: &'static Counter,
    skipped: &'static Counter,
    fetch_time: &'static Histogram,
}

enum Page {
    Done,
    ListFrom(u64),
}

impl RpcBlocks {
    /// Finalized blocks from the tip on, eight at a time.
    pub fn new(rpc: Rpc) -> Self {
        Self {
            rpc,
            from_slot: None,
            to_slot: None,
            commitment: CommitmentConfig::finalized(),
            concurrency: 8,
            poll_interval: Duration::from_millis(400),
            trusts_node: false,
            rewards: true,
            position: Position::default(),
        }
    }

    /// Starts at this slot, unless a checkpoint is further.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { from_slot: Some(slot), ..self }
    }

    /// Ends with this slot. If it was skipped, the first block after it is fetched as proof.
    #[must_use]
    pub fn to_slot(self, slot: u64) -> Self {
        Self { to_slot: Some(slot), ..self }
    }

    /// Reads at this commitment. Blocks are not served below `confirmed`.
    #[must_use]
    pub fn commitment(self, commitment: CommitmentConfig) -> Self {
        Self { commitment: at_least_confirmed(commitment), ..self }
    }

    /// Sets how many blocks are in flight or waiting for an earlier one.
    #[must_use]
    pub fn concurrency(self, blocks: usize) -> Self {
        Self { concurrency: blocks.max(1), ..self }
    }

    /// Sets how often the tip is asked for, once it has been reached.
    #[must_use]
    pub fn poll_every(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    /// Takes the node's list of blocks on trust, for local nodes whose blocks do not link.
    #[must_use]
    pub fn trust_node(self) -> Self {
        Self { trusts_node: true, ..self }
    }

    /// Leaves out blocks' rewards, which are large at the turn of an epoch.
    #[must_use]
    pub fn without_rewards(self) -> Self {
        Self { rewards: false, ..self }
    }

    /// A live view of how far it has come.
    pub fn position(&self) -> Position {
        self.position.clone()
    }

    async fn tip(&self) -> Result<u64, RpcError> {
        self.rpc.slot(self.commitment).await.inspect(|&tip| self.position.set_tip(tip))
    }
}

#[async_trait]
impl BlockSource for RpcBlocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let next = match request.from_slot.or(self.from_slot) {
            Some(slot) if self.trusts_node => {
                self.rpc.on_one_endpoint(|rpc| async move { rpc.check_depth(slot).await }).await?;
                slot
            }
            Some(slot) => slot,
            None => match (self.tip().await?, self.to_slot) {
                (tip, Some(end)) if tip > end => {
                    let cause =
                        format!("slot {end} is behind the tip, {tip}; give a first slot too");
                    return Err(RpcError::new(cause).into());
                }
                (tip, _) => tip,
            },
        };
        let registry = MetricsRegistry::global();
        let mut walk = Walk {
            source: self,
            sender,
            interest: Arc::new(request.interest),
            next,
            previous: None,
            must_exist: BTreeSet::new(),
            fetched: registry.counter("block_crawler_blocks_fetched_total", "Blocks fetched"),
            skipped: registry
                .counter("block_crawler_blocks_skipped_total", "Slots shown to be skipped"),
            fetch_time: registry.histogram(
                "block_crawler_blocks_fetch_times_milliseconds",
                "Time to fetch a block",
                &MILLISECOND_BUCKETS,
            ),
        };
        let mut from = next;
        while walk.next <= self.to_slot.unwrap_or(u64::MAX)
            && let Page::ListFrom(slot) = walk.page(from).await?
        {
            from = slot;
        }
        Ok(())
    }

    fn chain(&self) -> Chain {
        match self.from_slot {
            from_slot if self.trusts_node => Chain::Vouched(from_slot),
            Some(slot) => Chain::FromSlot(slot),
            None => Chain::FromTip,
        }
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(RpcBlocks, Transaction, BlockDetails);

impl Walk<'_> {
    /// Lists some slots from `from` on, and sends their blocks.
    async fn page(&mut self, from: u64) -> CarbonResult<Page> {
        let source @ RpcBlocks { rpc, commitment, .. } = self.source;
        let end = source.to_slot.unwrap_or(u64::MAX);
        let tip = source.tip().await?;
        if tip < from {
            tokio::time::sleep(source.poll_interval).await;
            return Ok(Page::ListFrom(from));
        }
        let finalized = if commitment.is_finalized() {
            tip
        } else {
            rpc.slot(CommitmentConfig::finalized()).await?
        };
        let last = tip.min(from.saturating_add(SLOTS_PER_LISTING - 1));
        let options = json!({ "commitment": commitment.commitment, "minContextSlot": last });
        let listed: Vec<u64> = rpc.call("getBlocks", json!([from, last, options])).await?;
        // The tip is a block, whatever the listing says, and its parents lead back to the rest.
        let known = self.must_exist.iter().chain((!source.trusts_node).then_some(&tip));
        let slots = listed.iter().chain(known).filter(|slot| (from..=last).contains(slot));
        let slots: Vec<_> = slots.copied().collect::<BTreeSet<_>>().into_iter().collect();
        // One block past the end proves it, and the next is asked for only if that one is not there.
        let slots = &slots[..slots.len().min(slots.partition_point(|&slot| slot < end) + 1)];
        if slots.is_empty() && self.previous.is_none() && !source.trusts_node {
            self.refuse_pruned(last).await?;
        }

        // Tasks, so that replies are read while an earlier block waits for the receiver.
        let fetches: Vec<_> = slots
            .iter()
            .map(|&slot| Fetch::of(self, slot, finalized, self.must_exist.contains(&slot)))
            .collect();
        let mut blocks = stream::iter(fetches)
            .map(|fetch: Fetch| spawn(fetch.run()))
            .buffered(source.concurrency);
        while let Some(fetched) = blocks.next().await {
            let fetched = fetched.map_err(|panic| Error::Custom(panic.to_string()))?;
            let Some((lineage, updates)) = fetched? else { continue };
            if !source.trusts_node && self.is_after_a_hole(&lineage)? {
                self.trace_back(lineage.parent.slot, finalized).await?;
                return Ok(Page::ListFrom(self.next));
            }
            let slot = lineage.id.slot;
            self.skipped.inc_by(slot.min(end.saturating_add(1)) - self.next);
            if slot > end {
                source.position.set_reached(end);
                return Ok(Page::Done);
            }
            let block = if source.trusts_node {
                Block::unlinked(slot, updates)
            } else {
                Block::linked(lineage, updates)
            };
            self.sender.send(block).await.map_err(Error::receiver_closed)?;
            source.position.set_reached(slot);
            if self.must_exist.remove(&slot) {
                SourceMonitor::current().repaired_gap();
            }
            (self.next, self.previous) = (slot.saturating_add(1), Some(lineage.id));
        }
        let cut_at = slots.last().filter(|&&slot| slot >= end);
        Ok(Page::ListFrom(cut_at.unwrap_or(&last).saturating_add(1)))
    }

    /// Follows parents back from the unlisted `slot`. The first often moves the transport to an endpoint
    /// that lists the rest, so each call goes only twice as far as the last.
    async fn trace_back(&mut self, mut slot: u64, finalized: u64) -> Result<(), RpcError> {
        for _ in 0..=self.must_exist.len().min(SLOTS_PER_LISTING as usize) {
            let fetched = Fetch::of(self, slot, finalized, true).run().await?;
            self.must_exist.insert(slot);
            match fetched.map(|(lineage, _)| lineage.parent.slot) {
                Some(parent) if (self.next..slot).contains(&parent) => slot = parent,
                _ => break,
            }
        }
        Ok(())
    }

    /// Whether `block` builds on one that is in range and has not been sent.
    fn is_after_a_hole(&self, block: &Lineage) -> Result<bool, RpcError> {
        let Lineage { id, parent, .. } = *block;
        // Below finality, another parent is a fork, which the checkpoint deals with.
        let contradicts = |previous: BlockId| {
            self.source.commitment.is_finalized()
                && parent.slot <= previous.slot
                && parent != previous
        };
        if id.slot > 0 && (parent.slot >= id.slot || self.previous.is_some_and(contradicts)) {
            return Err(RpcError::new(format!(
                "this node's blocks do not form a chain: block {} does not build on the one before \
                 it. For a local test node, use --trust-node (`RpcBlocks::trust_node`)",
                id.slot
            )));
        }
        Ok(id.slot > 0 && parent.slot >= self.next)
    }

    /// Spares a walk through millions of pruned slots, to the same end.
    async fn refuse_pruned(&mut self, last_listed: u64) -> Result<(), RpcError> {
        let first: u64 = self.source.rpc.call("getFirstAvailableBlock", json!([])).await?;
        if first > last_listed {
            let probe = Fetch::of(self, self.next, 0, false).run().await;
            probe.map_err(|error| {
                error.context(format_args!(
                    "this node's first block is {first}; use an archive endpoint"
                ))
            })?;
        }
        Ok(())
    }
}

struct Fetch {
    source: RpcBlocks,
    slot: u64,
    finalized: u64,
    must_exist: bool,
    interest: Arc<Interest>,
    fetched: &'static Counter,
    time: &'static Histogram,
}

impl Fetch {
    fn of(walk: &Walk, slot: u64, finalized: u64, must_exist: bool) -> Self {
        let must_exist = must_exist || walk.source.trusts_node;
        let (source, interest) = (walk.source.clone(), Arc::clone(&walk.interest));
        Self {
            source,
            slot,
            finalized,
            must_exist,
            interest,
            fetched: walk.fetched,
            time: walk.fetch_time,
        }
    }

    /// `None` if every endpoint says that the slot was skipped.
    async fn run(self) -> Result<Option<(Lineage, Vec<Update>)>, RpcError> {
        let Self { source, slot, finalized, .. } = &self;
        let (slot, finalized, started) = (*slot, *finalized, Instant::now());
        let params = json!([slot, {
            "commitment": source.commitment.commitment,
            "encoding": "base64",
            "transactionDetails": "full",
            "rewards": source.rewards,
            "maxSupportedTransactionVersion": 1,
        }]);
        let mut tries = 0;
        loop {
            let interest = Arc::clone(&self.interest);
            let read = move |json: &[u8]| {
                read_reply(json, |reply| {
                    Ok(reply.lineage(slot, finalized).zip(Some(reply.updates(slot, &interest)?)))
                })?
                .ok_or_else(|| Failure::new(Class::Doubtful, "the result is not a block"))
            };
            let error = match source.rpc.ask("getBlock", params.clone(), read).await {
                Ok(block) => {
                    self.fetched.inc();
                    self.time.record(started.elapsed().as_secs_f64() * 1e3);
                    return Ok(Some(block));
                }
                Err(error) => error,
            };
            tries += 1;
            match error.code().filter(|code| SKIPPED_OR_MISSING.contains(code)) {
                Some(_) if !self.must_exist => return Ok(None),
                Some(_) if tries < TRIES_FOR_A_PARENT => {
                    tokio::time::sleep(source.rpc.retry().delay(tries)).await
                }
                Some(_) => {
                    return Err(error.context(format_args!(
                        "block {slot} exists, but no endpoint has it; add one that does"
                    )));
                }
                None => return Err(error.context(format_args!("cannot get block {slot}"))),
            }
        }
    }
}

/// Reads a block or transaction reply. The envelope is looked at only when that fails.
pub(crate) fn read_reply<T>(
    json: &[u8],
    read: impl FnOnce(&Reply) -> Result<T, ReadError>,
) -> Result<T, Failure> {
    Reply::parse(json).and_then(|reply| read(&reply)).or_else(|error| {
        Envelope::<IgnoredAny>::open(serde_json::from_slice(json))?;
        Err(Failure::new(Class::Doubtful, error))
    })
}
